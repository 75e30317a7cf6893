import { auditCases } from './audit.cases.js';
import { listCases } from './lists.cases.js';
import { updateCases } from './updates.cases.js';

/** What both stores must do. `query` and `blockWrites` reach the database as its operator would. */
export function describeStore({ newLocation, query, blockWrites }) {
  // The drivers differ in which integers they give as text.
  const asText = (row) => Object.fromEntries(Object.entries(row).map(([k, v]) => [k, String(v)]));
  const backend = {
    newLocation,
    blockWrites,
    query: async (location, text) => (await query(location, text)).map(asText),
  };
  describe('updates', () => updateCases(backend));
  describe('lists', () => listCases(backend));
  describe('audit and upkeep', () => auditCases(backend));
}
