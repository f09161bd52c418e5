import { EventEmitter } from 'node:stream';
