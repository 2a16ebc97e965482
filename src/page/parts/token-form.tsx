import type { VNode } from 'preact';
import { token } from '../state/api.js';
import { useTitle } from '../state/router.js';
import { InfoCard } from './loaded.js';

/** The field has no name, so that not even a form submitted by the browser itself could put the token in a URL. */
export const TokenField = ({ id, label, takesFocus }: { id: string; label: string; takesFocus?: boolean }): VNode => (
  <input
    id={id}
    type="password"
    aria-label={label}
    placeholder={label}
    autocomplete="current-password"
    required
    pattern="[ -~]+"
    title="A token has only ASCII characters."
    ref={takesFocus ? (input) => input?.focus() : undefined}
  />
);

export function TokenForm(): VNode {
  useTitle('Read token');
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    token.value = document.querySelector<HTMLInputElement>('#token')?.value.trim() || null;
  };
  return (
    <InfoCard title="Enter the read token">
      <p>
        It is <code>auth.read_token</code> in the service's config. This browser keeps it until you sign out.
      </p>
      <form class="token-form" onSubmit={submit}>
        <TokenField id="token" label="Read token" takesFocus />
        <button type="submit" class="primary">
          Continue
        </button>
      </form>
      {token.value !== null && (
        <p class="toned fail" role="alert">
          The service did not accept that token.
        </p>
      )}
    </InfoCard>
  );
}
