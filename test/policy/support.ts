import { join } from 'node:path';
import { loadPolicy } from '../../src/config/policy-file.js';
import { canonicalJson } from '../../src/core/json.js';
import { decide, settle, startFlow, takeOffer } from '../../src/policy/index.js';
import { tempFolder } from '../support/files.js';

/** `toml` goes on from within the `[policy]` table. */
export function policyFile(toml, otherFiles = {}) {
  const folder = tempFolder({ 'policy.toml': `[policy]\nversion = 2\n${toml}`, ...otherFiles });
  return join(folder, 'policy.toml');
}

export function policyOf(toml, options = {}) {
  return loadPolicy(policyFile(toml), options);
}

export function tool(name, ...keys) {
  return `[[policy.tool]]\nname = '${name}'\n${keys.join('\n')}\n`;
}

export function authority(name, permits, binding = 'url = "https://service.example"', tags = '[]') {
  return `[[policy.authority]]\nname = "${name}"\ntags = ${tags}\npermits = { ${permits} }
[externals.authorities.${name}]\n${binding}\n`;
}

export function sanitizer(name, on, permits, tags = '[]') {
  return `[[policy.sanitizer]]\nname = "${name}"\non = ["${on}"]\ntags = ${tags}
permits = { ${permits} }\n[externals.sanitizers.${name}]\nurl = "https://service.example"\n`;
}

export const HITL = 'builtin = "hitl"';

/** Keeps a session's state as the guard does. `services` answers each kind of consult. */
export class Session {
  grants = [];
  covers = [];
  consults = [];
  #ids = 0;

  constructor(policy, services = {}) {
    this.policy = policy;
    this.services = services;
    this.flow = startFlow(policy);
  }

  /** Decides, and stores a release, which is then in flight. */
  begin(tool, args = {}, how = {}) {
    const key = `${tool}${canonicalJson(args)}`;
    const defaults = { actor: 'agent', canHoldResult: true, external: false };
    const call = { tool, arguments: args, key, ...defaults, ...how };
    const decision = this.#answering((answers) => decide(this.policy, this, call, answers));
    if (decision.outcome === 'release') {
      this.flow = decision.flow;
      this.covers = this.covers.filter(({ id }) => !decision.spentCovers.includes(id));
    }
    return { ...decision, call };
  }

  end(release, outcome) {
    this.flow = settle(this.flow, release.passage, outcome);
  }

  call(tool, args = {}, how = {}) {
    const decision = this.begin(tool, args, how);
    if (decision.outcome === 'release') this.end(decision, 'completed');
    return decision;
  }

  repeat({ call }) {
    return this.call(call.tool, call.arguments, call);
  }

  allow(card, always = undefined) {
    this.#cover(card.call, card.gaps);
    if (!always) return;
    const option = card.grantOptions.find(({ scope }) => scope === always);
    this.grants.push({ ...option, id: `grant-${this.grants.length}` });
  }

  take({ call, offers }, name) {
    const offer = offers.find((one) => one.name === name);
    const remedy = this.#answering((answers) => takeOffer(this.policy, this, call, offer, answers));
    if (remedy.outcome === 'authorized') this.#cover(call, offer.gaps, offer);
    return { ...remedy, call };
  }

  #cover(call, gaps, offer = undefined) {
    const gapKeys = gaps.map(({ key }) => key);
    this.covers.push({ id: `cover-${this.#ids++}`, callKey: call.key, gapKeys, offer });
  }

  #answering(attempt) {
    const answers = new Map();
    for (;;) {
      const result = attempt(answers);
      if (result.outcome !== 'consult') return result;
      this.consults.push(result.consult);
      answers.set(result.consult.key, this.services[result.consult.kind](result.consult));
    }
  }
}

export async function sessionUnder(toml, services = {}) {
  return new Session(await policyOf(toml), services);
}

/** Such as `release`, `ask risk flow`, `deny envelope` or `offers accept scrub`. */
export function gist({ outcome, layer, gaps, offers }) {
  if (outcome === 'ask') return ['ask', ...gaps.map((gap) => gap.layer)].join(' ');
  if (outcome !== 'deny') return outcome;
  return offers.length > 0
    ? ['offers', ...offers.map(({ name }) => name)].join(' ')
    : `deny ${layer}`;
}
