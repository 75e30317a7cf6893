import { Command, InvalidArgumentError } from 'commander';
import { startDemo } from '../demo/index.js';
import { tour } from '../demo/tour.js';

export const command = new Command('demo')
  .description('Run a gateway, a sample agent and a mock auth service, all on loopback.')
  .option('--port <port>', "the gateway's port; a free one if it is taken", parsePort, 8080)
  .action(demo);

async function demo({ port }: { port: number }): Promise<void> {
  const stopped = new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve);
    // Its reader has gone, as in `postern demo | head`. Exiting at once would leave the folder.
    process.stdout.removeAllListeners('error').on('error', resolve);
  });
  const undoings: (() => Promise<unknown>)[] = [];
  try {
    console.log(tour(await startDemo(port, (undo) => undoings.unshift(undo))));
    await stopped;
  } finally {
    for (const undo of undoings) await undo();
  }
}

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('A port is a number from 0 to 65535.');
}
