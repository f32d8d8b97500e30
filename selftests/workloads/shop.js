// SPDX-License-Identifier: GPL-2.0
// A web server on loopback, with a client in a process of its own. Prints "ready" once it is busy.
'use strict';

const { fork } = require('child_process');
const { createHash } = require('crypto');
const http = require('http');

const CONNECTIONS = 8;
const WARM_REQUESTS = 200;

class Shop {
  constructor() {
    this.goods = Array.from({ length: 200 }, (_, id) => ({
      id, name: `article <${id}>`, price: (id * 7919) % 1000, tags: ['new', `shelf ${id % 7}`],
    }));
  }

  search(shelf) {
    return this.goods.filter((article) => article.tags.includes(`shelf ${shelf % 7}`))
      .sort((a, b) => a.price - b.price);
  }

  async checkout(order) {
    const prices = await Promise.all(order.ids.map(async (id) => this.goods[id % 200].price));
    return { total: prices.reduce((sum, price) => sum + price, 0) };
  }
}

function render(goods) {
  const escape = (text) => text.replace(/[<>&]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  return goods.map(({ name, price }) => `<li>${escape(name)}: ${price.toFixed(2)}</li>`).join('');
}

async function answer(shop, request) {
  const url = new URL(request.url, 'http://localhost');
  const chunks = [];
  for await (const chunk of request)
    chunks.push(chunk);
  if (/^\/checkout\b/.test(url.pathname))
    return JSON.stringify(await shop.checkout(JSON.parse(Buffer.concat(chunks))));
  return render(shop.search(Number(url.searchParams.get('shelf'))));
}

function serve() {
  const shop = new Shop();
  let served = 0;
  const server = http.createServer(async (request, response) => {
    const body = await answer(shop, request);
    response.setHeader('ETag', createHash('sha1').update(body).digest('hex'));
    response.end(body);
    if (++served === WARM_REQUESTS) {
      console.log('ready');
      process.kill(process.pid, 'SIGWINCH');
    }
  });
  process.on('SIGUSR1', () => {});
  server.listen(0, '127.0.0.1', () => fork(__filename, [server.address().port]));
}

function ask(port, number) {
  const buys = number % 2;
  const path = buys ? '/checkout' : `/search?shelf=${number}`;
  http.request({ host: '127.0.0.1', port, path, method: buys ? 'POST' : 'GET' },
    (response) => response.resume().on('end', () => ask(port, number + 1)))
    .on('error', () => process.exit())
    .end(buys ? JSON.stringify({ ids: [number, 3, 5, 8, 13] }) : undefined);
}

if (process.send) {
  for (let i = 0; i < CONNECTIONS; i++)
    ask(process.argv[2], i);
} else {
  serve();
}
