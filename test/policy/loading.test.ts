import { dirname, join } from 'node:path';
import { loadPolicy, readPolicy } from '../../src/config/policy-file.js';
import { errorsIn, warningsIn } from '../../src/policy/lint.js';
import { tempFolder } from '../support/files.js';
import { authority, gist, policyFile, policyOf, sanitizer, Session, tool } from './support.js';

const lead = (binding) => authority('lead', 'attention = ["*"]', binding);
const chat =
  '[externals.audience.chat]\nurl = "https://chat.example"\nselectors = [{ template = "me", feeds = "self" }]\n';

// The policy's own text starts on line 3.
test.each([
  [tool('t', 'rsik = "safe"'), /:5: policy\.tool\[0\]\.rsik: Unknown key "rsik"/],
  [tool('a') + tool('b', 'risk = "risky"'), /:8: policy\.tool\[1\]\.risk: Write one of/],
  [tool('a', 'description = """\n[[policy.tool]]\n"""') + tool('b', 'risk = 1'), /:10: /],
  [
    tool('a') + tool('b', '[policy.tool.requires]', 'trust = "high"'),
    /:9: .*"high" is not in the trust chain/,
  ],
  [tool('t(a:b'), /:4: policy\.tool\[0\]\.name: End the selector/],
  [tool('t', 'forwards = ["x"]'), /"forwards"/],
  ['deployment.context_control = true', /:3: .*context_control: .*child sessions/],
  ['[[policy.annotator]]\nname = "a"\nbuiltin = "llm"', /:5: .*model-backed/],
  [lead('builtin = "claude-code"'), /does not implement the builtin "claude-code"/],
  ['[externals.llm]\nmodel = "m"', /:3: .*Unknown key "llm"/],
  ['trust_chain = ["a", "a"]', /Name each rank once/],
  [tool('t', 'surface = "moon"'), /\[policy\.surface\.moon\]/],
  [
    tool('t(a:b)', 'shell = "c"') + tool('t', 'shell = "c"', 'language = "powershell"'),
    /another language/,
  ],
  [tool('t', 'language = "powershell"'), /Give this with `shell`/],
  [tool('t', 'exempt_read_only = true'), /for shell tools/],
  [
    tool('t(a:b)', 'shell = "a"') + tool('t', 'shell = "b"'),
    /policy\.toml:3 names another argument/,
  ],
  [tool('t', 'annotator = "a"'), /No \[\[policy\.annotator\]\] is named "a"/],
  [tool('mcp/a/t', 'server = "b"'), /:5: .*already says where/],
  ['[aliases.tool]\nRead = ["read_file"]', /aliases of single tools/],
  ['[aliases.mcp]\ngithub = []', /:4: aliases\.mcp\.github/],
  ['[aliases.mcp]\ngithub = ["*"]', /Name one server/],
  ['[aliases]\n[server_aliases]', /Move these/],
  ['[[policy.annotator]]\nname = "a"\ninputs.x = "$session"', /inputs\.x: Write \$tool_call/],
  ['[[policy.annotator]]\nname = "a"', /:3: "a" is unbound/],
  [tool('t', 'delta.audience = ["@nobody"]'), /\[policy\.audience\.group\.nobody\]/],
  [tool('t', 'delta.audience = ["public", "ada"]'), /"public" is everyone/],
  [tool('t', 'delta.audience = ["Internal"]'), /Write "internal"/],
  [tool('t', 'delta.audience = ["$to"]'), /cannot read an argument here/],
  [tool('t', 'requires.audience.within = ["@chat:room/$id"]'), /cannot read an argument here/],
  [tool('t', 'delta.audience = ["@chat:room/1"]') + chat, /fits none of the selectors of chat: me/],
  [`audience.internal = ["chat:me"]\n${chat}`, /feeds only self/],
  [tool('t', 'parameters = { requried = ["a"] }'), /:5: .*unknown keyword: "requried"/],
  [tool('t', 'parameters = { "$async" = true }'), /\$async/],
  [authority('a', 'attention = ["blocked"]'), /Nobody may rule on "blocked"/],
  [sanitizer('s', 'tool_output', ''), /exactly one of audience and trust/],
  [
    `${lead()}[[policy.authority]]\nname = "lead"\npermits = {}`,
    /"lead" is already at policy\.toml:3/,
  ],
  ['[[policy.deny]]\nreason = "No."', /:3: .*Give a tool, a command or paths/],
  ['[[policy.deny]]\ncommand = "a | b"', /:4: policy\.deny\[0\]\.command/],
  ['deployment.confined_results = ["typo"]', /"typo" is confined, and no entry/],
  ['[externals.authorities.typo]\nbuiltin = "hitl"', /:3: .*is named "typo"/],
  [lead('url = "http://service.example"'), /:8: .*only for loopback/],
  [lead('url = "service.example"'), /Write a whole URL/],
  [lead('url = "https://a.example"\nbuiltin = "hitl"'), /exactly one of url, command/],
  [lead('url = "https://a.example"\ntoken_env = "UNSET"'), /:9: token_env: Set UNSET/],
])('the load fails by name and line: %j', async (toml, expected) => {
  const loading = policyOf(toml, { env: {} });
  await expect(loading).rejects.toMatchObject({
    name: 'ConfigError',
    message: expect.stringMatching(expected),
  });
});

test.each(['', '[policy]\nversion = 1'])('the version is required: %j', async (text) => {
  await expect(loadPolicy(join(tempFolder({ 'p.toml': text }), 'p.toml'))).rejects.toThrow(
    /policy\.version/,
  );
});

test('a byte-order mark and CRLF change nothing, not even the lines', async () => {
  const text = `\ufeff[policy]\nversion = 2\n${tool('t', 'risk = "dangerous"')}`.replaceAll(
    '\n',
    '\r\n',
  );
  const policy = await loadPolicy(join(tempFolder({ 'p.toml': text }), 'p.toml'));
  expect(new Session(policy).call('t').gaps).toMatchObject([{ layer: 'risk', origin: 'p.toml:3' }]);
});

test.each([
  ['url = "http://127.0.0.1:9/x"\ntoken_env = "KEY"', { url: 'http://127.0.0.1:9/x', token: 'k' }],
  ['command = ["judge", "-q"]\ntoken_env = "KEY"', { command: ['judge', '-q'], env: { KEY: 'k' } }],
])('the binding %j takes its token from the environment', async (binding, expected) => {
  const { externals } = await policyOf(lead(binding), { env: { KEY: 'k\n' } });
  expect(externals).toMatchObject({ timeoutMs: 5000, maxBodyBytes: 65_536 });
  expect(externals.bindings.authority.get('lead')).toMatchObject(expected);
});

describe('include', () => {
  const rootWith = (included, root = '') =>
    join(
      tempFolder({
        'p.toml': `include = ["more/q.toml"]\n[policy]\nversion = 2\n${root}`,
        ...(included !== undefined && { 'more/q.toml': included }),
      }),
      'p.toml',
    );

  test("puts the root's entries first, and runs a command beside the file that binds it", async () => {
    const path = rootWith(
      tool('a', 'risk = "dangerous"') +
        tool('b', 'risk = "dangerous"') +
        lead('command = ["./judge"]'),
      tool('*') + tool('a'),
    );
    const policy = await loadPolicy(path);
    const session = new Session(policy);
    expect(gist(session.call('a'))).toBe('release');
    expect(session.call('b').gaps[0].origin).toBe('more/q.toml:4');
    expect(policy.externals.bindings.authority.get('lead').cwd).toBe(join(dirname(path), 'more'));
  });

  test("lets the root's annotator replace an included one", async () => {
    const judge = (marks) => `[[policy.annotator]]\nname = "judge"\nmarks = ${marks}\n`;
    const { annotators } = await readPolicy(rootWith(judge('["a"]'), judge('["b"]')));
    expect(annotators).toMatchObject([{ marks: ['b'] }]);
  });

  test.each([
    [undefined, /p\.toml:1: include\[0\]: .*no such file/],
    ['include = ["r.toml"]', /q\.toml:1: .*cannot include another/],
    ['policy.trust_chain = ["a"]', /q\.toml:1: .*Only the root/],
    ['aliases.mcp.a = ["b"]', /q\.toml:1: .*Only the root/],
    ['externals.review_timeout_ms = 1', /q\.toml:1: .*Only the root/],
    ['externals.timeout_ms = 1', /q\.toml:1: .*Only the root/],
    ['[externals.authorities.lead]\nbuiltin = "approve"', /q\.toml:1: .*already at p\.toml/],
  ])('refuses %j', async (included, expected) => {
    await expect(loadPolicy(rootWith(included, lead()))).rejects.toThrow(expected);
  });
});

describe('check', () => {
  const internal = 'deployment.starting_label.audience = ["internal"]\n';
  const suspicious = 'deployment.starting_label.trust = "suspicious"\n';
  const remarks = async (find, toml) =>
    find(await readPolicy(policyFile(toml), { env: {} })).map(({ message }) => message);

  test.each([
    // what is wrong, the message, what mends it
    [tool('a', 'requires.attention = ["legal"]'), /No authority may rule on "legal"/, lead()],
    [
      tool('a', 'requires.effects.contains = ["e"]'),
      /no other entry records it/,
      tool('b', 'effects = ["e"]'),
    ],
    [
      suspicious + tool('a', 'requires.trust = "trusted"'),
      /above where sessions start/,
      authority('x', 'trust_below = "trusted"'),
    ],
    [
      internal + tool('a', 'requires.audience.contains = ["public"]'),
      /start without public/,
      authority('x', 'audience_missing = ["public"]'),
    ],
    [
      tool('a', 'requires.audience.within = ["self"]'),
      /nothing ever narrows/,
      tool('b', 'delta.audience = ["self"]'),
    ],
  ])('finds that nothing can meet %j', async (toml, expected, mend) => {
    expect(await remarks(errorsIn, toml)).toEqual([expect.stringMatching(expected)]);
    expect(await remarks(errorsIn, toml + mend)).toEqual([]);
  });

  test.each([
    ['A', 'a', true],
    ['mcp__a__b', 'mcp/a/b', true],
    ['a', 'a(x:1)', true],
    ['mcp/*', 'mcp/x/*', true],
    ['a(x:/docs/*|z)', 'a(x:/docs/a/*,y:1)', true],
    ['*', '*', true],
    ['*', 'a', false],
    ['a(x:1)', 'a', false],
    ['a(x:1)', 'a(x:1|2)', false],
    ['mcp/x/*', 'mcp/*', false],
  ])('%s hides %s: %s', async (earlier, later, isHidden) => {
    const errors = await remarks(errorsIn, tool(earlier) + tool(later));
    expect(errors.join().includes('is never selected')).toBe(isHidden);
  });

  test.each([
    ['[[policy.authority]]\nname = "a"\npermits = {}', /"a" is unbound/],
    [lead('url = "https://a.example"\ntoken_env = "UNSET"'), /UNSET is not set/],
    [tool('a', 'delta.audience = ["@chat:room/1"]'), /no \[externals\.audience\.chat\]/],
    [`${tool('a')}[[policy.deny]]\ntool = "b"`, /matches no declared tool/],
    [tool('a', 'purposes = ["egress"]'), /without a surface/],
    [`${tool('a')}[[policy.deny]]\ncommand = "git push"`, /no entry has `shell`/],
    [
      sanitizer('s', 'tool_output', 'trust = { from = "suspicious", to = "trusted" }'),
      /never offered/,
    ],
    [suspicious + tool('a', 'risk = "safe"'), /No output can taint/],
  ])('only warns of %j', async (toml, expected) => {
    expect(await remarks(warningsIn, toml)).toEqual([expect.stringMatching(expected)]);
    expect(await remarks(errorsIn, toml)).toEqual([]);
  });
});
