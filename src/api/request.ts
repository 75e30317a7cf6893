import type { Request, Response } from 'express';
import type { z } from 'zod';
import { Refusal } from '../core/errors.js';
import type { JsonObject } from '../core/json.js';
import type { Principal } from '../core/principal.js';
import { abridge } from '../core/text.js';
import type { GuardService } from '../guard/index.js';
import type { Search } from '../guard/sessions/index.js';
import { readJsonBody } from '../http/body.js';
import { principalOf } from '../http/context.js';
import { roomFor } from '../http/memory.js';
import type { MakeRoom, PageRequest, Session } from '../store/types.js';
import type { ApiOptions } from './operation.js';
import { pageQuery } from './schemas.js';

interface BodyOptions {
  readonly sizeFactor?: number;
  /** Refuses what the schema would take long to read. */
  readonly checkFirst?: (raw: JsonObject) => void;
}

/** What a handler may ask of its request. Each part is checked when asked for, access first. */
export class ApiRequest<Body> {
  /** The body as parsed, once `body()` has read it. */
  rawBody: JsonObject = {};

  constructor(
    readonly options: ApiOptions,
    private readonly req: Request,
    private readonly res: Response,
    private readonly bodySchema: z.ZodType<Body> | undefined,
  ) {}

  get principal(): Principal {
    return principalOf(this.req);
  }

  get service(): GuardService {
    if (this.options.service) return this.options.service;
    throw new Refusal('not_found', 'There are no sessions: the settings have no [guard] section.');
  }

  param(name: string): string {
    return String(this.req.params[name]);
  }

  session(search?: Search): Promise<Session> {
    return this.service.sessions.find(this.principal, this.param('id'), search);
  }

  sessionAsMember(search?: Search): Promise<Session> {
    return this.service.sessions.findAsMember(this.principal, this.param('id'), search);
  }

  query<Query>(schema: z.ZodType<Query>): Query {
    return checked(schema, this.req.query, 'query');
  }

  /** What it counts is held until the caller has taken the reply. */
  readonly makeRoom: MakeRoom = (bytes) => roomFor(this.res)(bytes);

  page(): PageRequest {
    const most = this.options.settings.limits.page_rows;
    const { after, limit = most } = this.query(pageQuery);
    if (limit <= most) return { after, limit, makeRoom: this.makeRoom };
    throw new Refusal('bad_request', `A page has at most ${most} rows (page_rows).`);
  }

  async body({ sizeFactor = 1, checkFirst }: BodyOptions = {}): Promise<Body> {
    if (!this.bodySchema) throw new Error('This operation declares no body.');
    const given = this.options.settings.limits;
    const { json_depth, json_values, json_keys } = given;
    const limits = {
      body_bytes: given.body_bytes * sizeFactor,
      json_depth,
      json_values,
      json_keys,
    };
    this.rawBody = (await readJsonBody(this.req, this.res, limits)).value;
    checkFirst?.(this.rawBody);
    return checked(this.bodySchema, this.rawBody, 'body');
  }
}

/** Else each faulty item of a long array gets an issue, at 600 times the item's size. */
const toFirstFault: z.core.ParseContextInternal<z.core.$ZodIssue> = { abortEarly: true };

function checked<T>(schema: z.ZodType<T>, value: unknown, part: string): T {
  const result = schema.safeParse(value, toFirstFault);
  if (result.success) return result.data;
  const faults = result.error.issues
    .slice(0, 3)
    .map(({ path, message }) => `${[part, ...path].join('.')}: ${message}`);
  throw new Refusal('bad_request', abridge(faults.join('; '), 500), { reason: `invalid ${part}` });
}
