// SPDX-License-Identifier: GPL-2.0
package shop;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.*;
import java.net.*;
import java.util.*;
import java.util.concurrent.Executors;
import java.util.stream.*;
import java.util.zip.GZIPOutputStream;

/** An HTTP server on loopback, and its client. */
public class Server {
    static void answer(HttpExchange exchange) throws IOException {
        String page = new Random(1).ints(300, 0, 1000).sorted()
            .mapToObj(price -> String.format("<li>%d.%02d</li>", price / 100, price % 100))
            .collect(Collectors.joining()).replaceAll("<li>(\\d)", "<li>\\$$1");
        exchange.sendResponseHeaders(200, 0);
        try (OutputStream body = new GZIPOutputStream(exchange.getResponseBody())) {
            body.write(page.getBytes("UTF-8"));
        }
    }

    public static void main(String[] words) throws IOException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.createContext("/", Server::answer);
        server.setExecutor(Executors.newFixedThreadPool(4));
        server.start();
        URL address = new URL("http://127.0.0.1:" + server.getAddress().getPort());
        for (long count = 0; ; count++) {
            try (InputStream body = address.openConnection(Proxy.NO_PROXY).getInputStream()) {
                while (body.read() >= 0) { }
            }
            if (count == 20) System.out.println("ready");
        }
    }
}
