process.env.HOME = '/home/corp.example/me/';
const { sessionIn, write } = await import('./session.js');

test.each([
  '/home/me',
  '/var/home/me',
  '/usr/home/me',
  '/data/home/me',
  '/mnt/c/Users/me',
  '/home/corp.example/me',
])('%s is a home folder, and a folder in it a workspace', (home) => {
  const [atHome, inApp] = [sessionIn(home), sessionIn(`${home}/app`)];
  expect(atHome.scopes(write('a.ts'))).toEqual(['call', 'folder']);
  expect(inApp.scopes(write('a.ts'))).toEqual(['call', 'workspace']);
  expect(inApp.scopes(write(`${home}/.config/systemd/user/a.service`))).toEqual(['call']);
  expect([atHome, inApp].map((one) => one.outcome('grep -r key .'))).toEqual(['ask', 'release']);
  expect([atHome, inApp].map((one) => one.outcome('rm -rf .'))).toEqual(['deny', 'ask']);
});
