import { useEffect, useRef, useState } from 'preact/hooks';
import { useAccount } from './account.js';

/** Loads a value, and again when `inputs` change. The last one stays on show meanwhile. */
export function useLoad<Value>(load: (signal: AbortSignal) => Promise<Value>, inputs: unknown[]) {
  const { report } = useAccount();
  const [state, setState] = useState<{ value?: Value; error?: unknown }>({});
  const [round, setRound] = useState(0);

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    load(signal).then(
      (value) => signal.aborted || setState({ value }),
      (error: unknown) => {
        if (signal.aborted) return;
        report(error);
        setState(({ value }) => ({ value, error }));
      },
    );
    return () => controller.abort();
  }, [round, ...inputs]);

  return { ...state, reload: () => setRound((before) => before + 1) };
}

/** Something that a button does: one at a time, with its failure kept for the person to read. */
export function useAction() {
  const { report } = useAccount();
  const [state, setState] = useState<{ busy: boolean; error?: unknown }>({ busy: false });
  // State lags a render behind, and a double click does not.
  const running = useRef(false);

  const run = (action: () => Promise<unknown>) => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    const end = (error?: unknown) => {
      running.current = false;
      report(error);
      setState({ busy: false, error });
    };
    action().then(() => end(), end);
  };
  return { ...state, run };
}

interface Page<Item> {
  readonly items: Item[];
  readonly next: string | null;
}

/** A list that grows a page at a time, and starts over when `inputs` change. */
export function usePages<Item>(load: (after?: string) => Promise<Page<Item>>, inputs: unknown[]) {
  const first = useLoad(() => load(), inputs);
  const [grown, setGrown] = useState<Page<Item> & { from: unknown }>();
  const action = useAction();
  const list = grown && grown.from === first.value ? grown : first.value;

  const grow = async ({ items }: Page<Item>, after: string) => {
    const page = await load(after);
    setGrown({ from: first.value, items: [...items, ...page.items], next: page.next });
  };
  const after = list?.next;
  return {
    items: list?.items,
    error: first.error ?? action.error,
    reload: first.reload,
    more: list && after ? () => action.run(() => grow(list, after)) : undefined,
  };
}
