# SPDX-License-Identifier: GPL-2.0
# real.rb documents|server|requires: that, for ever.
require "erb"
require "json"
require "stringio"

def documents
  require "rdoc"
  text = File.read($LOADED_FEATURES.grep(/\/erb\.rb\z/).first).gsub(/^ *# ?/, "")
  html = RDoc::Markup::ToHtml.new(RDoc::Options.new).convert(text)
  ERB.new("<% html.lines.each do |line| %><%= JSON.generate([line]) %><% end %>").result(binding)
end

def server
  require "sinatra/base"
  require "socket"
  app = Sinatra.new { get("/:count") { erb "<% params[:count].to_i.times do |n| %><li><%= n %><% end %>" } }
  listener = TCPServer.new("127.0.0.1", 0)
  loop do
    client = TCPSocket.new("127.0.0.1", listener.addr[1])
    client.puts "/200"
    connection = listener.accept
    connection.write(Rack::MockRequest.new(app).get(connection.gets.chomp).body)
    [connection, client].each(&:close)
  end
end

def requires
  $VERBOSE = nil
  before = $LOADED_FEATURES.dup
  %w[optparse pp ipaddr open3 shellwords time tsort benchmark].each { |name| require name }
  $LOADED_FEATURES.reject! { |path| path.end_with?(".rb") && !before.include?(path) }
end

Process.kill(:WINCH, Process.pid)
loop { send(ARGV[0]) }
