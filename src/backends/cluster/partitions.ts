import { crc32 } from 'node:zlib';

export const MAX_PARTITIONS = 256;

/** The partitions that one node grades. */
export interface Assignment {
  readonly partitions: readonly number[];
  /** Whether the conversation with this key is in one of them. */
  owns(key: string): boolean;
  /** Whether every one of their leases is still held. */
  isHeld(): boolean;
}

/** The partition of a conversation's key. A trace that has no conversation id has its own id for a key. */
export const partitionOf = (key: string, partitions: number): number => crc32(key) % partitions;

export const everyPartition = (partitions: number): number[] => Array.from({ length: partitions }, (_, id) => id);
