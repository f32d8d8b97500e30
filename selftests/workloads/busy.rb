# SPDX-License-Identifier: GPL-2.0
# A fixed amount of ordinary, varied work.
require "rdoc/rdoc"

text = File.read(File.join(RbConfig::CONFIG["rubylibdir"], "optparse.rb")).scan(/^# ?(.*\n)/).join
Integer(ARGV[0]).times { RDoc::Markup::ToHtml.new(RDoc::Options.new).convert(text) }
