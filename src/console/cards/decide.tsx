import { useState } from 'preact/hooks';
import type { Card, GrantScope } from '../../client/index.js';
import { useAccount } from '../account.js';
import { ActionButton, useAction } from '../parts/action.js';
import { Code, Prose, Text } from '../parts/text.js';
import { Moment } from '../parts/time.js';
import { statusOf } from './states.js';

const scopeNames: Record<GrantScope, string> = {
  call: 'Always allow this call',
  prefix: 'Always allow such commands',
  tool: 'Always allow this tool',
  workspace: 'Always allow edits in the workspace',
  folder: 'Always allow edits in this folder',
  host: 'Always allow this host',
};

export function Decide({ card, next }: { card: Card; next: string | undefined }) {
  return (
    <footer class="decide">
      {card.state === 'pending' ? <Answers card={card} /> : <Ending card={card} />}
      <a class="next" href={next} aria-keyshortcuts="n" data-key="N" aria-hidden={!next}>
        Next card
      </a>
    </footer>
  );
}

function Answers({ card }: { card: Card }) {
  const { client } = useAccount();
  const { run, busy, word } = useAction();
  const [keep, setKeep] = useState(false);
  const lasts = (scope?: GrantScope) => keep && card.lastingOptions.some((each) => each === scope);
  const answer = (allow: boolean, always?: GrantScope) => ({
    busy,
    onPress() {
      const decision = { allow, always, lasting: lasts(always), subject: card.subject };
      run((options) => client.decideCard(card.sessionId, card.id, decision, options));
    },
  });
  return (
    <>
      <div class="buttons">
        <ActionButton class="primary" aria-keyshortcuts="a" data-key="A" {...answer(true)}>
          Allow once
        </ActionButton>
        <ActionButton class="danger" aria-keyshortcuts="d" data-key="D" {...answer(false)}>
          Decline
        </ActionButton>
      </div>
      {word}
      {card.alwaysOptions.map((scope) => (
        <div class="always" key={scope}>
          <ActionButton aria-describedby={`scope-${scope}`} {...answer(true, scope)}>
            {scope === 'prefix' && !card.command ? 'Always allow such reads' : scopeNames[scope]}
          </ActionButton>
          <p id={`scope-${scope}`}>
            <Prose>
              {(lasts(scope) ? card.lastingDescriptions : card.alwaysDescriptions)[scope] ?? scope}
            </Prose>
            .
          </p>
        </div>
      ))}
      {card.lastingOptions.length > 0 && card.workspace && (
        <label class="keep">
          <input type="checkbox" checked={keep} onChange={() => setKeep(!keep)} />
          <span>
            Let “always” count in later sessions too, in <Code>{card.workspace}</Code>
          </span>
        </label>
      )}
    </>
  );
}

function Ending({ card }: { card: Card }) {
  const { state, decidedBy, decidedAt, granted, endedBecause } = card;
  const { name, tone, meaning } = statusOf(card);
  return (
    <div class={`callout ${tone}`} role="status">
      <p>
        <strong>{name}.</strong> {endedBecause} {meaning}
      </p>
      {decidedBy && decidedAt && (
        <p>
          {state === 'declined' ? 'Declined' : 'Allowed'} by <Text>{decidedBy.id}</Text>,{' '}
          <Moment at={decidedAt} />.
        </p>
      )}
      {granted && (
        <p>
          Also granted: <Prose>{granted.summary}</Prose>.
        </p>
      )}
    </div>
  );
}
