(* SPDX-License-Identifier: GPL-2.0 *)
(* Works in a fiber, which calls C, collects garbage, and switches to its handler and back. *)
open Effect.Deep

type _ Effect.t += Tick : unit Effect.t

let[@inline never] allocate () = 1 + List.length (List.init 20_000 string_of_int)

let[@inline never] in_fiber () =
  let count = allocate () in
  Effect.perform Tick;
  count + int_of_float (Sys.time ())

let[@inline never] handle () =
  let effc (type a) (e : a Effect.t) =
    match e with Tick -> Some (fun (k : (a, _) continuation) -> continue k ()) | _ -> None
  in
  1 + try_with in_fiber () { effc }

let () =
  while true do
    ignore (Sys.opaque_identity (handle ()))
  done
