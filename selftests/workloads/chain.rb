# SPDX-License-Identifier: GPL-2.0
# chain.rb DEPTH: spins for ever under so many rungs and a callback from an extension.
require "stringio"

module Work
  def self.spin(rounds)
    rounds -= 1 while rounds > 0
  end

  def through_c(rounds)
    StringIO.new("line").each_line { Work.spin(rounds) }
  end
end

class Ladder
  include Work

  def rung_a(left, rounds) = left > 1 ? rung_b(left - 1, rounds) : through_c(rounds)
  def rung_b(left, rounds) = left > 1 ? rung_c(left - 1, rounds) : through_c(rounds)
  def rung_c(left, rounds) = left > 1 ? rung_a(left - 1, rounds) : through_c(rounds)
end

# Enough calls for YJIT to compile them.
50.times { Ladder.new.rung_a(4, 10) }
puts "ready"
$stdout.flush
Ladder.new.rung_a(Integer(ARGV[0]), 1 << 60)
