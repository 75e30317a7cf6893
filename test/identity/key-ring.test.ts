import { createKeyRing } from '../../src/identity/key-ring.js';

test('a store that was down is asked again, and one that answered is not', async () => {
  let asked = 0;
  const keyRing = createKeyRing(async (_name, make) => {
    if (++asked === 1) throw new Error('down');
    return make();
  });
  await expect(keyRing.publicKeys()).rejects.toThrow('down');
  const [one, two] = await Promise.all([keyRing.publicKeys(), keyRing.publicKeys()]);

  expect([two, await keyRing.publicKeys()]).toEqual([one, one]);
  expect(asked).toBe(2);
});
