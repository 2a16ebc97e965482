import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { FindingsSummary } from '../../../read/api/finding-schemas.js';
import { TokenField } from '../../parts/token-form.js';
import { apiErrorOf, token } from '../../state/api.js';
import { changes } from '../../state/live.js';
import { mayReviewWith } from './findings.js';

const NOT_THE_TOKEN = 'That is not the review token.';

/** The review token can also read, so it takes the place of the read token. A wrong one must not, so it is tried first. */
function ReviewTokenForm(): VNode {
  const [problem, setProblem] = useState<string>();
  const submit = async (event: SubmitEvent & { currentTarget: HTMLFormElement }): Promise<void> => {
    event.preventDefault();
    const candidate = event.currentTarget.querySelector('input')?.value.trim() ?? '';
    try {
      if (!(await mayReviewWith(candidate))) return setProblem(NOT_THE_TOKEN);
      token.value = candidate;
      changes.value++;
    } catch (cause) {
      const { status, message } = apiErrorOf(cause);
      setProblem(status === 401 || status === 403 ? NOT_THE_TOKEN : `It could not be checked: ${message}.`);
    }
  };
  return (
    <form class="token-form" onSubmit={submit}>
      <TokenField id="review-token" label="Review token" />
      <button type="submit" class="primary">
        Continue
      </button>
      {problem && (
        <p class="toned fail small" role="alert">
          {problem}
        </p>
      )}
    </form>
  );
}

/** Tells a caller who may not review why, and what would change that. */
export function AccessNotice({ access }: { access: FindingsSummary['review'] }): VNode | null {
  if (access === 'allowed') return null;
  const key = <code>auth.review_token</code>;
  const why = {
    needs_token: <>To review findings, enter the service's {key}.</>,
    not_configured: <>Reviewing is off until the service's config sets {key}.</>,
  };
  return (
    <section class="callout accent access">
      <p>
        <b>Read only.</b> {why[access]}
      </p>
      {access === 'needs_token' && <ReviewTokenForm />}
    </section>
  );
}
