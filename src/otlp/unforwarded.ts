/**
 * The service writes the guard's records as trace requests of its own. They hold arguments, results and messages that the
 * agent may have kept out of its spans, so they are marked, and never forwarded.
 */

/** This is the `schema_url` of the request's only resource, and so the last thing in its body. */
export const UNFORWARDED_SCHEMA = 'urn:trailcheck:unforwarded';

const MARK = Buffer.from(UNFORWARDED_SCHEMA);
const FIELD = Buffer.concat([Buffer.of(0x1a, MARK.length), MARK]);

export const isUnforwarded = (body: Buffer): boolean => FIELD.equals(body.subarray(-FIELD.length));
