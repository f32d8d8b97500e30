# SPDX-License-Identifier: GPL-2.0
# moves.rb SECONDS NAME...: does each of the things below that is named, for so long.
require "zlib"

SECONDS = Float(ARGV.shift)
# This moves every object that can be moved.
HOW = { toward: :empty, (RUBY_VERSION < "3.2" ? :double_heap : :expand_heap) => true }

def spin
  left = 20_000
  left -= 1 while left > 0
end

def repeat
  stop = Process.clock_gettime(Process::CLOCK_MONOTONIC) + SECONDS
  yield while Process.clock_gettime(Process::CLOCK_MONOTONIC) < stop
end

def plain = repeat { spin }

def without_gil
  data = Random.bytes(300_000)
  Thread.new { repeat { Zlib::Deflate.deflate(data) } }.join
end

def in_fiber
  Fiber.yield spin while true
end

def fibers
  fiber = Fiber.new { in_fiber }
  repeat { fiber.resume }
end

def in_child = repeat { spin }

def forked = Process.wait(fork { in_child })

class Maker
  def self.run(name)
    class_eval "def #{name}; left = 20_000; left -= 1 while left > 0; end"
    new.send(name)
    remove_method(name)
  end
end

def call_one = Maker.run(:made_one)
def call_two = Maker.run(:made_two)

def remade
  repeat do
    10.times { call_one && call_two && call_two }
    GC.start(full_mark: false)
  end
end

# The first round lets the outer frames be described: a long compaction hides their names.
def compacted
  3.times do |round|
    GC.compact if round > 0
    repeat { call_one && call_two }
  end
end

# The entry of a method that has returned can move too.
class Late
  def outer = proc { inner }
  def inner = GC.verify_compaction_references(**HOW)
end

def moved = Late.new.outer.call

class Größe
  def 計算 = spin
end

def foreign_names = repeat { Größe.new.計算 }

def nap = sleep(0.02)

def blocked_for_good
  puts "ready"
  $stdout.flush
  Queue.new.pop
end

def waits
  Thread.new { blocked_for_good }
  repeat { nap }
end

ARGV.each { |move| send(move) }
