import type { ComponentChildren } from 'preact';
import { useEffect, useRef } from 'preact/hooks';

interface Props {
  readonly title: string;
  readonly action: ComponentChildren;
  readonly list: ComponentChildren;
  /** The list's own link, and what the person has opened from it, if anything. */
  readonly home: string;
  readonly opened: string | undefined;
  readonly children: ComponentChildren;
}

/** A list and one item of it, side by side, or on a phone one at a time. Each scrolls alone. */
export function Panes({ title, action, list, home, opened, children }: Props) {
  const detail = useRef<HTMLElement>(null);
  useEffect(() => {
    if (opened === undefined) return;
    detail.current?.scrollTo(0, 0);
    detail.current?.focus();
  }, [opened]);

  return (
    <main class={opened === undefined ? 'panes' : 'panes opened'}>
      <section class="list" aria-label={title}>
        <header>
          <h1>{title}</h1>
          {action}
        </header>
        {list}
      </section>
      <section class="detail" aria-label="Details" tabIndex={0} ref={detail}>
        <a class="back narrow-only" href={home}>
          ← {title}
        </a>
        {children}
      </section>
    </main>
  );
}
