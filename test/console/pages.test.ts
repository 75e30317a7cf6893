import { startGateway } from '../support/gateway.js';

const settings = { identity: { keys: [{ id: 'human:ada', token: 'ada' }] } };

test.each(['console', 'docs'])('/%s and all that it loads need no token', async (name) => {
  const { url } = await startGateway(settings);
  const page = await fetch(`${url}/_postern/${name}/`);
  expect(page.url).toBe(`${url}/_postern/${name}`);
  expect(page.headers.get('content-security-policy')).toMatch(
    /script-src 'self'.*frame-ancestors 'none'/,
  );

  const links = [...(await page.text()).matchAll(/(?:src|href)="([^"]+)"/g)];
  expect(links).not.toHaveLength(0);
  for (const [, link] of links) {
    expect(link).toMatch(/^(console|docs)\//);
    const response = await fetch(new URL(link, page.url));
    expect([link, response.status]).toEqual([link, 200]);
    expect(await response.text()).not.toBe('');
  }
});

test.each(['missing.js', '..%2Fdemo%2Fmain.js', '%E0'])('/console/%s is refused', async (file) => {
  const { url } = await startGateway(settings);
  const response = await fetch(`${url}/_postern/console/${file}`);
  expect([400, 401, 404]).toContain(response.status);
  expect(response.headers.get('content-type')).toBe('application/problem+json');
});
