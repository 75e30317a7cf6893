import { appendFile, readFile, writeFile } from 'node:fs/promises';
import { join, resolve, sep } from 'node:path';
import { Router } from 'express';
import { z } from 'zod';
import { Refusal } from '../core/errors.js';

const text = z.string();

/** The sample agent's tools. They check no permission: the gateway in front of them does. */
export function tools(folder: string): Router {
  const router = Router();
  const tool = <Shape extends z.ZodRawShape>(
    name: string,
    shape: Shape,
    run: (args: z.output<z.ZodObject<Shape>>) => Promise<object>,
  ) =>
    router.post(`/tools/${name}`, async (req, res) => {
      res.json(await run(parseBody(shape, req.body)).catch(explainFileError));
    });

  const inside = (area: string, path: string) => {
    const file = resolve(folder, area, path);
    if (file.startsWith(join(folder, area) + sep)) return file;
    throw new Refusal('bad_request', "The path leads out of the demo's folder.");
  };

  tool('read_file', { path: text }, async ({ path }) => ({
    content: await readFile(inside('files', path), 'utf8'),
  }));
  tool('read_page', { name: text }, async ({ name }) => ({
    content: await readFile(inside('pages', name), 'utf8'),
  }));
  tool('write_file', { path: text, content: text }, async ({ path, content }) => {
    await writeFile(inside('files', path), content);
    return { written: path };
  });
  tool('send_email', { to: text, subject: text, body: text }, async (email) => {
    await appendFile(join(folder, 'outbox.jsonl'), `${JSON.stringify(email)}\n`);
    return { sent: email.to };
  });
  return router;
}

export function parseBody<Shape extends z.ZodRawShape>(shape: Shape, body: unknown) {
  const parsed = z.object(shape).safeParse(body);
  if (parsed.success) return parsed.data;
  throw new Refusal('bad_request', z.prettifyError(parsed.error));
}

function explainFileError(error: unknown): never {
  const { code } = error as NodeJS.ErrnoException;
  if (code === 'ENOENT') throw new Refusal('not_found', 'There is no such file or folder.');
  throw code === 'EISDIR' ? new Refusal('bad_request', 'That is a folder.') : error;
}
