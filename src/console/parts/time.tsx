import { useEffect, useState } from 'preact/hooks';

const dayAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });
const timeOnly = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium' });

export function Moment({ at }: { readonly at: string | number }) {
  const date = new Date(at);
  const today = date.toDateString() === new Date().toDateString();
  return <time dateTime={date.toISOString()}>{(today ? timeOnly : dayAndTime).format(date)}</time>;
}

const URGENT_SECS = 30;

/** `deadline` is on this device's clock, which may differ from the gateway's. */
export function TimeLeft({ deadline }: { readonly deadline: number }) {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);

  const secs = Math.max(0, Math.ceil((deadline - Date.now()) / 1000));
  const minutes = Math.floor(secs / 60);
  const clock =
    minutes < 60
      ? `${minutes}:${String(secs % 60).padStart(2, '0')}`
      : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return <span class={secs <= URGENT_SECS ? 'time-left urgent' : 'time-left'}>{clock} left</span>;
}
