import { messageOf, Overloaded } from '../../util/errors.js';

/** What a caller is told when the store cannot be written. */
export function refusal(error: unknown): Overloaded {
  const isFull = /ENOSPC|EDQUOT|EFBIG|disk is full|part of a write/.test(messageOf(error));
  return new Overloaded(isFull ? 'disk_full' : 'unavailable', `cannot write to the store: ${messageOf(error)}`);
}
