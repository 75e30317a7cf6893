export interface Span {
  readonly start: number;
  readonly end: number;
}

export interface Edit extends Span {
  readonly text: string;
}

/** One kind of thing to hide. Each method takes time linear in its text. */
export interface Detector {
  /** Free of quotes and backslashes, so it can stand in any string. */
  readonly marker: string;
  /** In plain text, in any order. Spans may overlap. */
  find(text: string): Span[];
  /** Whether every value under a JSON member of this name is to be hidden. */
  hidesMember?(name: string): boolean;
  /** Whether a block that runs over several JSON strings is still open after this one. */
  leavesBlockOpen?(text: string, wasOpen: boolean): boolean;
}
