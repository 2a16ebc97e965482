import type { Alert } from '../../../../processors/publishing/notices.js';

/** The JSON of one alert. Its keys are public, so none may change. */
export const webhookBody = ({ status, finding, verdict, subject, atMs, review }: Alert, url: string): object => ({
  status,
  finding,
  verdict,
  trajectory_id: subject.trajectoryId,
  url,
  service: subject.service,
  agent: subject.agent,
  version: subject.version,
  at: new Date(atMs).toISOString(),
  ...(review && { review }),
});
