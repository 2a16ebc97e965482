import type { FastifyInstance } from 'fastify';
import { getInfo, listRules } from './about.js';
import { getComparison, getShadowDifference } from './differences.js';
import { registerEvents } from './events.js';
import { listFindings, reviewFindings, summarizeFindings } from './findings.js';
import { GUARD_ROUTES } from './guard.js';
import { describeApi, OPENAPI_PATH } from './openapi.js';
import { type ApiContext, mount, type Operation, sendJson } from './operation.js';
import { getOverview } from './overview.js';
import { registerPage } from './page.js';
import { ReadLimits } from './read-limits.js';
import { eraseTrajectory, getTrajectory, getValue, listTrajectories } from './trajectories.js';

const OPERATIONS: readonly Operation[] = [
  listTrajectories,
  getTrajectory,
  getValue,
  eraseTrajectory,
  listFindings,
  summarizeFindings,
  reviewFindings,
  getOverview,
  listRules,
  getShadowDifference,
  getComparison,
  getInfo,
];

export function registerApi(app: FastifyInstance, context: ApiContext): void {
  const limited = { ...context, limits: new ReadLimits() };
  for (const operation of OPERATIONS) mount(app, operation, limited);
  registerEvents(app, context.archive);
  let description: object | undefined;
  app.get(OPENAPI_PATH, { config: { access: 'open' } }, (_request, reply) => {
    description ??= describeApi([...OPERATIONS, ...GUARD_ROUTES]);
    return sendJson(reply, 200, description);
  });
  registerPage(app, context.publicUrl);
}
