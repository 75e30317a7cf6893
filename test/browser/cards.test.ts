import { readFileSync } from 'node:fs';
import { jest } from '@jest/globals';
import { decide, nextCard } from '../client/support.js';
import { response, startScripted } from '../support/mcp.js';
import { sendJson } from '../support/servers.js';
import { expectText, NARROW, WIDE } from './browser.js';
import { button, openConsole, startTools } from './console.js';

jest.setTimeout(180_000);

const email = { to: 'grace@example.com' };

test('a card appears without a reload, is allowed, and its tool runs once', async () => {
  const { url, call, ran } = await startTools({ guard: { hold_ms: 30_000 } });
  const page = await openConsole(url);
  await expectText(page, 'Nothing needs you');

  const waiting = call('send_email', email);
  await expectText(page, email.to);
  expect(ran).toEqual([]);
  await button(page, 'Allow once').dblclick();

  expect(await waiting).toMatchObject({ status: 200 });
  await expectText(page, 'Allowed and run');
  expect(ran).toMatchObject([{ body: JSON.stringify(email) }]);
});

test('a link opens its card after sign-in, and an allow that nobody waits for says so', async () => {
  const { url, call, ran } = await startTools();
  await call('send_email', { to: 'older@example.com' });
  const { sessionId, approvalId } = await call('send_email', email);
  const page = await openConsole(url, `#/cards/${sessionId}/${approvalId}`, { viewport: NARROW });

  await button(page, 'Allow once').click();
  await expectText(page, 'Allowed, not yet run');
  expect(ran).toEqual([]);

  expect(await call('send_email', email)).toMatchObject({ status: 200 });
  await expectText(page, 'Allowed and run');
});

test('"always" spells out its scope, and the grant can be revoked', async () => {
  const { url, call } = await startTools();
  await call('shell', { command: 'npm test -- a.spec.ts' });
  const page = await openConsole(url);

  await expectText(page, 'that start with npm test');
  await button(page, 'Always allow such commands').click();
  await expectText(page, 'Allowed, not yet run');
  expect(await call('shell', { command: 'npm test -- b.spec.ts' })).toMatchObject({ status: 200 });

  await page.getByRole('link', { name: 'a session of' }).click();
  await button(page, 'Revoke').click();
  await expectText(page, 'Revoked');
  expect(await call('shell', { command: 'npm test -- b.spec.ts' })).toMatchObject({ status: 409 });
});

test('the keyboard alone declines one card and allows the next', async () => {
  const { url, call } = await startTools();
  await call('send_email', { to: 'eve@example.com' });
  await call('send_email', email);
  const page = await openConsole(url);
  const press = async (control) => {
    await control.and(page.locator(':not([aria-disabled=true])')).waitFor();
    for (let tabs = 0; !(await control.evaluate((it) => it === document.activeElement)); tabs++) {
      expect(tabs).toBeLessThan(20);
      await page.keyboard.press('Tab');
    }
    await page.keyboard.press('Enter');
  };

  await press(button(page, 'Decline'));
  await press(page.getByRole('link', { name: 'Next card' }));
  await press(button(page, 'Allow once'));
  await expectText(page, 'Allowed, not yet run');

  expect(await call('send_email', { to: 'eve@example.com' })).toMatchObject({ error: 'declined' });
  expect(await call('send_email', email)).toMatchObject({ status: 200 });
});

test.each([WIDE, NARROW])(
  'cards that come and go move no control at $width px',
  async (viewport) => {
    const { url, call, ada } = await startTools({ limits: { open_cards: 20 } });
    await call('send_email', { to: 'older@example.com' });
    const { sessionId, approvalId } = await call('send_email', email);
    const page = await openConsole(url, `#/cards/${sessionId}/${approvalId}`, { viewport });
    await button(page, 'Allow once').waitFor();
    await expectText(page, 'Inbox 2');
    const controls = await page.locator('a, button').elementHandles();
    const places = () => Promise.all(controls.map((control) => control.boundingBox()));
    const before = await places();

    await decide(ada, await nextCard(ada), { allow: false });
    for (let n = 0; n < 12; n++) await call('send_email', { n });
    await expectText(page, 'Inbox 13');

    expect(await places()).toEqual(before);
  },
);

test('a click at the moment a card appears decides nothing', async () => {
  const { url, call, ada } = await startTools();
  const page = await openConsole(url);
  await page.evaluate(() => {
    new MutationObserver((_changes, observer) => {
      const allow = document.querySelector('button.primary');
      if (!allow) return;
      observer.disconnect();
      allow.click();
    }).observe(document.body, { subtree: true, childList: true });
  });
  const { sessionId, approvalId } = await call('send_email', email);

  await button(page, 'Decline').click();
  await expectText(page, 'Declined');
  expect(await ada.getCard(sessionId, approvalId)).toMatchObject({ state: 'declined' });
});

test.each([
  ['is opened on a phone', NARROW, () => document.querySelector('a.row').click(), 'hashchange'],
  [
    'comes back into sight',
    WIDE,
    () => document.dispatchEvent(new Event('visibilitychange', { bubbles: true })),
    'visibilitychange',
  ],
])('a click at the moment a card %s decides nothing', async (_name, viewport, reveal, event) => {
  const { url, call, ada } = await startTools();
  const { sessionId, approvalId } = await call('send_email', email);
  const page = await openConsole(url, '', { viewport });
  await page.locator(viewport === WIDE ? 'button.primary[aria-disabled=false]' : 'a.row').waitFor();
  await page.evaluate((type) => {
    const allow = () => document.querySelector('button.primary')?.click();
    addEventListener(type, () => requestAnimationFrame(allow));
  }, event);
  await page.evaluate(reveal);

  await button(page, 'Decline').click();
  await expectText(page, 'Declined');
  expect(await ada.getCard(sessionId, approvalId)).toMatchObject({ state: 'declined' });
});

test('the timeline does not show a call that went on with input as refused', async () => {
  const { url, rpc, session } = await startScripted((message, res) =>
    sendJson(res, response(message, { resultType: 'input_required', requestState: 'a' })),
  );
  const { requestState } = (await rpc('tools/call', { name: 'read' })).reply.result;
  await rpc('tools/call', { name: 'read', requestState });
  const page = await openConsole(url, `#/sessions/${session.id}`);
  await expectText(page, 'It goes on with the input');
  expect(await page.locator('.timeline strong').first().textContent()).toBe('Continued');
});

test('arguments stay text: markup is inert, nothing hides, and digits are kept', async () => {
  const { url, call } = await startTools();
  const markup = '<img src=x onerror="window.ran=1"><a href="/x">link</a>';
  await call(
    'send_email',
    `{"<b>name</b>":${JSON.stringify(markup)},"file":"a\\u202egpj.exe\\u200b ","id":9007199254740993,` +
      '"more":{"n":[1.0,9007199254740993],"s":"\\udb40\\udc41"},"typed":"\\\\u{202e} é 日本"}',
  );
  const page = await openConsole(url);
  await button(page, 'Decline').waitFor();

  expect(await page.locator('dd').allTextContents()).toEqual([
    markup,
    'a\\u{202e}gpj.exe\\u{200b}\\u{20}',
    '9007199254740993',
    '\\u{202e} é 日本',
    '{"n":[1.0,9007199254740993],"s":"\\u{e0041}"}',
  ]);
  expect(await page.locator('dd mark').count()).toBe(4);
  expect(await page.locator('body').textContent()).not.toMatch(/[\u202e\u200b\u{e0041}]/u);

  await page.getByRole('link', { name: 'a session of' }).click();
  await expectText(page, 'Card raised');
  expect(await page.locator('body').textContent()).not.toMatch(/[\u202e\u200b\u{e0041}]/u);
  expect(await page.locator('main :is(img, b, a[href="/x"])').count()).toBe(0);
  expect(await page.evaluate(() => window.ran)).toBeUndefined();
});

test.each([
  ['one text', () => ({ body: 'é\u200b'.repeat(830_000) }), 'characters'],
  ['one list', () => ({ rows: Array(400_000).fill(123_456_789) }), 'characters'],
  ['many names', () => ({ ...Array(370_000).fill(1) }), 'arguments'],
])('4 MiB of %s says what is cut, can be saved whole and allowed', async (_what, make, unit) => {
  const { url, call, ada, ran } = await startTools({ limits: { json_keys: 400_000 } });
  const args = make();
  await call('send_email', args);
  const page = await openConsole(url);

  const notice = page.getByText(`more ${unit} are not shown`);
  const before = await notice.textContent();
  await button(page, 'Show more').click();
  expect(await notice.textContent()).not.toBe(before);
  expect(await page.locator('body').textContent()).not.toContain('\u200b');

  const [download] = await Promise.all([
    page.waitForEvent('download'),
    button(page, 'Save as JSON').click(),
  ]);
  const { subject } = await nextCard(ada);
  expect(readFileSync(await download.path(), 'utf8') === subject).toBe(true);

  await button(page, 'Allow once').click();
  await expectText(page, 'Allowed, not yet run');
  await call('send_email', args);
  expect(ran).toHaveLength(1);
});

test('the last of 500 cards can be reached and decided', async () => {
  const { url, call } = await startTools({ limits: { open_cards: 500, principal_cards: 500 } });
  for (let n = 1; n <= 500; n++) await call('send_email', { n });
  const page = await openConsole(url);

  await page.locator('a[href$="/act-500"]').click();
  await expectText(page, 'act-500');
  await button(page, 'Decline').click();
  await expectText(page, '499 waiting');
  expect(await call('send_email', { n: 500 })).toMatchObject({ error: 'declined' });
});
