import { fill, REST } from './pattern.js';
import { notFound } from './route-entries.js';
import type { Hit } from './route-tree.js';
import type { RefusedTarget, RouteMatch, Target } from './routes.js';

/** The hits of each reading of one request. */
type Readings = readonly (readonly Hit[])[];

const toolNamePart = /^[\w.:@+~-]+$/;

const ambiguous: RefusedTarget = {
  kind: 'refused',
  code: 'bad_request',
  detail: 'Servers read this path in more than one way. Spell it without ";" or an encoded slash.',
};

/**
 * The gateway cannot know which reading the upstream takes, so the request must satisfy each
 * restricting route that any of them meets. `overridden` are its readings under another method.
 */
export function chooseRoute(readings: Readings, overridden: Readings): RouteMatch | undefined {
  const guarded = guardedIn(readings);
  // A guarded endpoint is sent no override, so there the real method is the only one.
  const all = guarded.length > 0 ? readings : [...readings, ...overridden];
  const restricting = all.flatMap((hits) => hits.filter(({ entry }) => entry.restricts));
  const smuggled = guarded.length > 0 ? undefined : guardedIn(overridden)[0];

  if (smuggled)
    return combine(smuggled, restricting, refusalFor(smuggled) ?? otherMethod(smuggled));
  if (guarded[0]) return chooseGuarded(guarded[0], guarded, restricting);
  return restricting[0] ? combine(restricting[0], restricting) : chooseOpen(all);
}

function guardedIn(readings: Readings): Hit[] {
  return readings.flatMap((hits) => hits.find(({ entry }) => entry.guarded) ?? []);
}

function chooseOpen(readings: Readings): RouteMatch | undefined {
  const hit = readings[0]?.[0];
  if (!hit) return undefined;
  const { entry, params } = hit;
  const agreed = readings.every(([other]) => other?.entry === entry);
  return { route: agreed ? entry.route : { ...entry.route, public: false }, params };
}

function chooseGuarded(first: Hit, guarded: readonly Hit[], restricting: readonly Hit[]) {
  for (const hit of guarded) {
    const refusal = refusalFor(hit) ?? (hit.entry === first.entry ? undefined : ambiguous);
    if (refusal) return combine(hit, restricting, refusal);
  }
  const callable = guarded.find(isCallable);
  return callable ? combine(callable, restricting) : combine(first, restricting, notFound);
}

function refusalFor(hit: Hit): RefusedTarget | undefined {
  if (hit.fit === 'beneath' || hit.entry.route.target.kind === 'refused') return notFound;
  return hit.fit === 'other-method' ? otherMethod(hit) : undefined;
}

function otherMethod({ siblings }: Hit): RefusedTarget {
  const allow = siblings.flatMap(({ pattern }) => pattern.method ?? []).join(', ');
  return {
    kind: 'refused',
    code: 'method_not_allowed',
    detail: `This path takes ${allow}.`,
    allow,
  };
}

/** A name that is not plain could be one tool to the policy and another to the upstream. */
function isCallable({ entry: { route }, params }: Hit): boolean {
  const { target } = route;
  if (target.kind !== 'tool') return true;
  return Object.entries(params).every(([name, value]) =>
    target.nameParams.includes(name) ? toolNamePart.test(value) : value !== '' || name === REST,
  );
}

function combine(chosen: Hit, restricting: readonly Hit[], refusal?: Target): RouteMatch {
  const resourceIds = new Set<string>();
  const conversations = [];
  const also = [];
  for (const { entry, params } of restricting) {
    const { resourceId, conversation, route } = entry;
    if (resourceId !== undefined) resourceIds.add(fill(resourceId, (name) => params[name]));
    if (conversation) conversations.push({ ...conversation, params });
    if (route.roles && entry !== chosen.entry) also.push(route);
  }

  const { route } = chosen.entry;
  // The validate service is asked about one resource.
  const target = refusal ?? (resourceIds.size > 1 ? ambiguous : route.target);
  return {
    route: also.length > 0 || target !== route.target ? { ...route, also, target } : route,
    params: chosen.params,
    resourceId: [...resourceIds].pop(),
    conversations,
  };
}
