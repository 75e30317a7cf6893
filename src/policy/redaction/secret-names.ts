/** Longer text is prose, not a name. */
const MAX_NAME_LENGTH = 128;

const anyOf = (words: string) => `(?:${words.trim().split(/\s+/).join('|')})`;

const mayBeSecret = /pass|pwd|secret|token|key|cred|auth|cookie|sig/i;

const keyKinds = anyOf(`api access account app auth client deploy encryption hmac license master
  private secret service session shared signing ssh subscription`);

const secretWord = new RegExp(
  anyOf(`
    pass(?:word|wd|phrase|code)s?_ secrets?_ token_ credentials?_ ${keyKinds}_?keys?_
    _(?:pass|pwd|auth|authorization|cookies?|creds|sig|amz_signature)_$
  `),
);

/** Words that make a name about a secret, such as `token_count` or `next_page_token`. */
const aboutASecret = new RegExp(
  anyOf(`
    _${anyOf(`
      arn at count dir enabled endpoint env expiration expires expiry file format ids? in length
      limit method ms names? path policy ref required scopes? seconds size ttl type ur[il] usage
    `)}_$
    _(?:page|next|continuation|pagination|progress|sync)_?token_$
    _allow_credentials_$
  `),
);

/** Whether a variable, header, flag or member of this name holds a secret, in any letter case. */
export function isSecretName(name: string): boolean {
  if (name.length > MAX_NAME_LENGTH || !mayBeSecret.test(name)) return false;
  const words = `_${name}_`
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .replace(/[^a-z]+/g, '_');
  return secretWord.test(words) && !aboutASecret.test(words);
}
