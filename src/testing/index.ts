import type { ContractCheckOptions, ContractReport } from './contract-check.js';

export type { ContractCheckOptions, ContractReport, Finding } from './contract-check.js';
export { startMockAuth } from './mock-auth.js';
export type { MockAuth, MockAuthOptions, MockMode, MockRequest, MockUser } from './mock-auth.js';

/** Holds a live validate service against the contract, as `postern doctor` does. */
export async function checkValidateContract(
  options: ContractCheckOptions,
): Promise<ContractReport> {
  // Loaded here, so that a test which wants only the mock does not wait for an HTTP client.
  const { runContractCheck } = await import('./contract-check.js');
  return runContractCheck(options);
}
