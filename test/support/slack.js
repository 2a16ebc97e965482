import { afterAll, beforeAll } from 'vitest';
import { SLACK_PACE } from '../../src/export/exporters/webhook/slack.js';

/** Makes Slack exporters keep `pace` during the tests of one file, and gives the real pace. */
export function useSlackPace(pace) {
  const real = { ...SLACK_PACE };
  beforeAll(() => void Object.assign(SLACK_PACE, pace));
  afterAll(() => void Object.assign(SLACK_PACE, real));
  return real;
}
