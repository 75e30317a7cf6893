import { claudeCodeHook } from '../../adapters/claude-code/hook.js';
import type { Operation } from '../operation.js';
import { approvalOperations } from './approvals.js';
import { callOperations } from './calls.js';
import { gatewayOperations } from './gateway.js';
import { sessionOperations } from './sessions.js';

/** By OpenAPI tag. The router tries them in this order, so the busiest lead. */
export const operationsByTag: Readonly<Record<string, readonly Operation[]>> = {
  Calls: [...callOperations, claudeCodeHook],
  Gateway: gatewayOperations,
  Approvals: approvalOperations,
  Sessions: sessionOperations,
};

export const operations = Object.values(operationsByTag).flat();
