# SPDX-License-Identifier: GPL-2.0
# Prints the stacks of some work as tracing sees them, and does it again between two signals.
class Box
  attr_writer :value

  def initialize(value) = @value = value
  def twice = leaf(@value)
end

def leaf(value) = value

def both
  yield 1
  yield 2
end

def work
  3.downto(1) do
    Box.allocate.send(:initialize, 1)
    (1..2).each_entry { |number| leaf(number) }
    both { |number| leaf(number) }
    catch(:out) { both { throw :out } }
  end
end

$stdout.sync = true
GC.disable
PID = Process.pid
stack = ["<main>"]
trace = TracePoint.new(:call, :b_call, :c_call, :return, :b_return, :c_return) do |point|
  point.event.end_with?("call") ? stack.push(point.method_id) : stack.pop
  puts stack.join(";")
end
puts "<main>;kill", "<main>"
trace.enable(target_thread: Thread.current)
stack = ["<main>"]
work
trace.disable
puts "<main>;kill"
100.times { work }
Process.kill(:WINCH, PID)
work
Process.kill(:WINCH, PID)
