import { allowedEffects } from './allowed-effects.js';
import { allowedTools } from './allowed-tools.js';
import { assert } from './assert.js';
import { budget } from './budget.js';
import { claims } from './claims.js';
import { custom } from './custom.js';
import type { AnyRule } from './define.js';
import { finalState } from './final-state.js';
import { followedBy } from './followed-by.js';
import { forbiddenTools } from './forbidden-tools.js';
import { judge } from './judge.js';
import { match } from './match.js';
import { mustCall } from './must-call.js';
import { neverAfter } from './never-after.js';
import { noFlow } from './no-flow.js';
import { noHijack } from './no-hijack.js';
import { noLoops } from './no-loops.js';
import { noPii } from './no-pii.js';
import { noRiskyCommands } from './no-risky-commands.js';
import { noSecrets } from './no-secrets.js';
import { onlyAfter } from './only-after.js';
import { onlyFrom } from './only-from.js';
import { output } from './output.js';
import { quota } from './quota.js';
import { requiresApproval } from './requires-approval.js';
import { transitions } from './transitions.js';
import { validArguments } from './valid-arguments.js';
import { verify } from './verify.js';

export const RULE_TYPES: readonly AnyRule[] = [
  allowedTools,
  forbiddenTools,
  onlyAfter,
  requiresApproval,
  neverAfter,
  followedBy,
  transitions,
  noSecrets,
  noPii,
  noFlow,
  onlyFrom,
  noHijack,
  noRiskyCommands,
  validArguments,
  allowedEffects,
  budget,
  quota,
  noLoops,
  mustCall,
  match,
  output,
  claims,
  finalState,
  verify,
  judge,
  assert,
  custom,
];
