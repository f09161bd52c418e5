/** The types that async hooks see for jobs. */
export type JobType =
  | 'FSREQCALLBACK' | 'FSREQPROMISE' | 'FILEHANDLECLOSEREQ'
  | 'PBKDF2REQUEST' | 'SCRYPTREQUEST' | 'DERIVEBITSREQUEST' | 'RANDOMBYTESREQUEST';

/** Returns whether a thread has done a job's work by now. Only a search gives another answer than the usual one. */
export type HasRun = (usually: boolean) => boolean;

/** Holds a thread of the pool for `ms`, and then calls `done` in the poll phase. Messages call the job `name`. */
export function queue(type: JobType, ms: number, done: () => void, name: string): HasRun;
/** Sets the number of threads. */
export function setSize(threads: number): void;
