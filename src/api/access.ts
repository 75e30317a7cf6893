import { methodAndPath } from './operation.js';
import { operations } from './operations/index.js';

const entry = (match: string, access?: string) => ({
  match,
  public: access === 'public',
  agentToken: access === 'agent token too',
});

/** The gateway's own entries in the route table, from which the fence learns who may enter. */
export const apiRoutes = [
  ...operations.map((operation) => {
    const { method, path } = methodAndPath(operation);
    return entry(`${method.toUpperCase()} ${path}`, operation.access);
  }),
  ...['console', 'console/*', 'docs', 'docs/*'].map((page) =>
    entry(`GET /_postern/${page}`, 'public'),
  ),
  entry('/_postern/*'),
];
