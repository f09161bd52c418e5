// A pipeline ends standard output. The console then prints nothing, and a write fails. The exit code shows the order.
const { Readable, pipeline } = require('node:stream');

const order = [];
process.on('exit', () => {
  process.exitCode = order.join() === 'finish,done,immediate,false,EPIPE,error EPIPE' ? 7 : 8;
});
process.stdout.on('finish', () => order.push('finish'));
pipeline(Readable.from(['last line\n']), process.stdout, () => {
  order.push('done');
  console.log('dropped');
  setImmediate(() => {
    order.push('immediate');
    process.stdout.on('error', (error) => order.push(`error ${error.code}`));
    order.push(process.stdout.write('refused\n', (error) => order.push(error.code)));
  });
});
