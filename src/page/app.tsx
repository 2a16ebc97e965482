import type { VNode } from 'preact';
import icon from './icon.svg';
import { sharedFilters } from './parts/filters.js';
import { Icon } from './parts/icon.js';
import { TokenForm } from './parts/token-form.js';
import { isLocked, token } from './state/api.js';
import { connected, paused } from './state/live.js';
import { href, navigate, route, runHref } from './state/router.js';
import { otherTheme, switchTheme } from './state/theme.js';
import { CompareView } from './views/compare.js';
import { InboxView } from './views/inbox/inbox.js';
import { NotFoundView } from './views/not-found.js';
import { OverviewView } from './views/overview.js';
import { RunView } from './views/run/run.js';
import { RunsView } from './views/runs.js';
import { ShadowView } from './views/shadow.js';

const SECTIONS = [
  ['', 'Overview'],
  ['inbox', 'Inbox'],
  ['runs', 'Runs'],
  ['compare', 'Compare'],
] as const;

function View({ section, rest }: { section: string; rest: string }): VNode {
  if (isLocked()) return <TokenForm />;
  if (section === 'inbox' && rest === '') return <InboxView />;
  if (section === 'runs') return rest ? <RunView key={rest} encodedId={rest} /> : <RunsView />;
  if (section === 'compare' && rest === '') return <CompareView />;
  if (section === 'compare' && rest === 'shadow') return <ShadowView />;
  return section === '' && rest === '' ? <OverviewView /> : <NotFoundView />;
}

function FindRun(): VNode {
  const find = (event: KeyboardEvent & { currentTarget: HTMLInputElement }): void => {
    const id = event.currentTarget.value.trim();
    if (event.key === 'Escape') event.currentTarget.blur();
    if (event.key !== 'Enter' || !id) return;
    event.currentTarget.value = '';
    navigate(runHref(id));
  };
  const label = 'Go to a conversation or trace id';
  return (
    <input id="find-run" type="search" placeholder={label} aria-label={label} autocomplete="off" onKeyDown={find} />
  );
}

function LiveSwitch(): VNode {
  const [tone, text] = paused.value
    ? ['not_applicable', 'Paused']
    : connected.value
      ? ['pass', 'Live']
      : ['inconclusive', 'Connecting'];
  const title = paused.value ? 'Resume updates' : 'Pause updates';
  const toggle = (): void => {
    paused.value = !paused.value;
  };
  return (
    <button type="button" class={`live ${tone}`} title={title} onClick={toggle}>
      {text}
    </button>
  );
}

function signOut(): void {
  token.value = null;
}

export function App(): VNode {
  const [, section = '', ...rest] = route.value.split('/');
  return (
    <>
      <button type="button" class="primary skip" onClick={() => document.querySelector('main')?.focus()}>
        Skip to the content
      </button>
      <header class="top">
        <a class="brand" href={href('/')}>
          <img src={icon} alt="" width="22" height="22" />
          trailcheck
        </a>
        <nav aria-label="Views">
          {SECTIONS.map(([name, label]) => (
            <a key={name} href={href(`/${name}`, sharedFilters())} aria-current={name === section ? 'page' : undefined}>
              {label}
            </a>
          ))}
        </nav>
        <FindRun />
        {!isLocked() && <LiveSwitch />}
        <button type="button" aria-label={`Switch to ${otherTheme()}`} onClick={switchTheme}>
          <Icon name="theme" />
        </button>
        {token.value !== null && !isLocked() && (
          <button type="button" onClick={signOut}>
            Sign out
          </button>
        )}
      </header>
      <main tabIndex={-1}>
        <View section={section} rest={rest.join('/')} />
      </main>
      <footer class="optional">
        <span>
          <kbd>j</kbd> <kbd>k</kbd> next and previous row
        </span>
        <span>
          <kbd>n</kbd> <kbd>p</kbd> next and previous finding
        </span>
        <span>
          <kbd>/</kbd> go to a run
        </span>
        <a href={href('/api/v1/openapi.json')} target="_blank" rel="noopener">
          OpenAPI
        </a>
        <a href={href('/licenses.txt')} target="_blank" rel="noopener">
          Licences
        </a>
      </footer>
    </>
  );
}
