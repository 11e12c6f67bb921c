// Prepares or serves one Node function: `host.cjs build` or `host.cjs serve`, in its folder.
// services/functions/instance.h describes the messages on descriptor 3.
'use strict';
const {spawnSync} = require('node:child_process');
const fs = require('node:fs');
const http = require('node:http');
const {createRequire} = require('node:module');
const net = require('node:net');
const path = require('node:path');
const readline = require('node:readline');
const {Duplex, PassThrough} = require('node:stream');
const {buffer} = require('node:stream/consumers');
const {pathToFileURL} = require('node:url');

const FRAMEWORK = '@google-cloud/functions-framework';
const readJson = (file) => (fs.existsSync(file) ? JSON.parse(fs.readFileSync(file)) : {});
const manifest = readJson('package.json');
const entry = path.resolve(manifest.main ?? (fs.existsSync('function.js') ? 'function.js' : 'index.js'));

// The packages that come with one of Tarn's runtimes. Another Node has none.
const PROVIDED = path.resolve(process.execPath, '../../functions/node_modules');

// True if the runtime has the version that the function asks for, or has locked.
function isProvided([name, range]) {
  const own = readJson(path.join(PROVIDED, name, 'package.json')).version;
  if (own === undefined) return false;
  const locked = readJson('package-lock.json').packages?.[`node_modules/${name}`]?.version;
  const semver = require(path.resolve(PROVIDED, '../../lib/node_modules/npm/node_modules/semver'));
  return range === 'latest' || semver.satisfies(own, locked ?? range);
}

// Google's framework is worth fetching only when the network is needed anyway.
function install() {
  const listed = Object.entries(manifest.dependencies ?? {});
  if (listed.every((entry) => entry[0] === FRAMEWORK || isProvided(entry))) return;
  const flags = ['--omit=dev', '--no-audit', '--no-fund', '--loglevel=error'];
  if (spawnSync('npm', ['install', ...flags], {stdio: 'inherit'}).status !== 0) {
    console.error('The dependencies could not be installed');
    process.exit(1);
  }
  spawnSync('sync', ['--file-system', '.']);
}

function build() {
  if (readJson('../built.json').version !== process.version) {
    install();
    fs.writeFileSync('../built.json', JSON.stringify({version: process.version}));
  }
  // Node looks in the folders above too, so the function's own packages hide these.
  fs.rmSync('../node_modules', {recursive: true, force: true});
  if (fs.existsSync(PROVIDED)) return fs.symlinkSync(PROVIDED, '../node_modules');
  const standIn = path.join('..', 'node_modules', FRAMEWORK);
  fs.mkdirSync(standIn, {recursive: true});
  fs.copyFileSync(path.join(__dirname, 'framework.cjs'), path.join(standIn, 'index.js'));
  fs.writeFileSync(path.join(standIn, 'testing.js'), "module.exports = require('./index.js');");
}

// The function as an http.Server that does not listen.
async function load() {
  const {FUNCTION_TARGET: target, FUNCTION_SIGNATURE_TYPE: signature} = process.env;
  const local = createRequire(entry);
  const exported = await import(pathToFileURL(local.resolve(entry)));
  const framework = local(FRAMEWORK);
  const testing = local(`${FRAMEWORK}/testing`);
  if (testing.getFunction(target) === undefined) {
    const plain = exported[target] ?? exported.default?.[target];
    if (typeof plain !== 'function') {
      throw new Error(`Function '${target}' is not defined in the provided module`);
    }
    if (signature === 'http') framework.http(target, plain);
    else framework.cloudEvent(target, plain.length < 2 ? plain : inBackground(plain));
  }
  return testing.getTestServer(target);
}

// Adapts a function of (data, context) or (data, context, callback).
function inBackground(plain) {
  return (event) => {
    const context = {
      eventId: event.id,
      timestamp: event.time,
      eventType: `google.storage.object.${event.type.split('.').pop().slice(0, -1)}`,
      resource: {
        service: 'storage.googleapis.com',
        name: `projects/_/buckets/${event.data.bucket}/${event.subject}`,
        type: 'storage#object',
      },
    };
    if (plain.length < 3) return plain(event.data, context);
    return new Promise((resolve, reject) =>
      plain(event.data, context, (error) => (error ? reject(error) : resolve())));
  };
}

// One exchange with the server, over a connection in memory.
function respond(server, {method, target, headers, body}) {
  const [up, down] = [new PassThrough(), new PassThrough()];
  server.emit('connection', Duplex.from({readable: up, writable: down}));
  const createConnection = () => Duplex.from({readable: down, writable: up});
  const content = Buffer.from(body, 'base64');
  const all = {...Object.fromEntries(headers), 'content-length': content.length};
  return new Promise((resolve, reject) => {
    http.request({method, path: target, headers: all, createConnection}, (response) => {
      buffer(response).then((bytes) => resolve({
        status: response.statusCode,
        headers: Object.entries(response.headers).map(([name, value]) => [name, String(value)]),
        body: bytes.toString('base64'),
      }), reject);
    }).on('error', reject).end(content);
  });
}

async function serve() {
  // What a function prints must arrive before its answer does.
  for (const stream of [process.stdout, process.stderr]) stream._handle?.setBlocking?.(true);
  const channel = new net.Socket({fd: 3});
  const send = (message) => channel.write(`${JSON.stringify(message)}\n`);
  const server = await load();
  send({});
  for await (const line of readline.createInterface({input: channel})) {
    send(await respond(server, JSON.parse(line)));
  }
  process.exit(0);
}

if (process.argv[2] === 'build') {
  build();
} else {
  serve().catch((error) => {
    console.error(error);
    process.exit(1);
  });
}
