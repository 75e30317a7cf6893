/** Why a consult has no answer. It is logged, so it never quotes a question or a reply. */
export class NoAnswer extends Error {
  override readonly name = 'NoAnswer';
}

/** Another error's text may quote what was sent or read, so only its code is told. */
export function whyUnanswered(error: unknown): string {
  if (error instanceof NoAnswer) return error.message;
  const { code } = Object(error) as { code?: unknown };
  return typeof code === 'string' ? `it failed with ${code}` : 'it failed';
}
