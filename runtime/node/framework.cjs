// Stands in for Google's Functions Framework where that is not installed. A request and a response
// have the commonly used part of Express's.
'use strict';
const {createServer} = require('node:http');
const querystring = require('node:querystring');
const {buffer} = require('node:stream/consumers');
const {promisify} = require('node:util');

const functions = new Map();

function parseBody(type, bytes) {
  if (bytes.length === 0) return {};
  if (/[/+]json\b/.test(type)) return JSON.parse(bytes);
  if (type.startsWith('application/x-www-form-urlencoded')) return querystring.parse(String(bytes));
  return type.startsWith('text/') ? String(bytes) : bytes;
}

async function extendRequest(request) {
  const [path, query] = request.url.split(/\?(.*)/s);
  const get = (name) => request.headers[name.toLowerCase()];
  const rawBody = await buffer(request);
  const body = parseBody(get('content-type') ?? '', rawBody);
  Object.assign(request, {path, query: querystring.parse(query), get, header: get, rawBody, body});
}

const responseMethods = {
  status(code) {
    this.statusCode = code;
    return this;
  },
  set(name, value) {
    const headers = typeof name === 'string' ? {[name]: value} : name;
    for (const header of Object.entries(headers)) this.setHeader(...header);
    return this;
  },
  send(body = '') {
    if (typeof body !== 'string' && !Buffer.isBuffer(body)) return this.json(body);
    const type = Buffer.isBuffer(body) ? 'application/octet-stream' : 'text/html; charset=utf-8';
    return this.set('Content-Type', this.getHeader('Content-Type') ?? type).end(body);
  },
  json(value) {
    return this.set('Content-Type', 'application/json; charset=utf-8').end(JSON.stringify(value));
  },
  sendStatus(code) {
    return this.status(code).end();
  },
};

exports.http = (name, handler) => {
  functions.set(name, handler);
};

exports.cloudEvent = (name, handler) => {
  functions.set(name, async (request, response) => {
    const event = {data: request.body};
    for (const [header, value] of Object.entries(request.headers)) {
      if (header.startsWith('ce-')) event[header.slice(3)] = value;
    }
    await (handler.length > 1 ? promisify(handler) : handler)(event);
    response.sendStatus(204);
  });
};

exports.getFunction = (name) => functions.get(name);

exports.getTestServer = (name) => createServer(async (request, response) => {
  Object.assign(response, responseMethods);
  try {
    await extendRequest(request);
  } catch (error) {
    return response.status(400).set('Content-Type', 'text/plain').send(error.message);
  }
  try {
    await functions.get(name)(request, response);
  } catch (error) {
    console.error(error);
    if (!response.headersSent) response.status(500);
    response.end();
  }
});
