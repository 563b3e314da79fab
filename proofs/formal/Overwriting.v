(** * Changing a few variables of an assignment

    Corners.v uses this in two ways: to average over those variables, and to see which of an OBDD's
    last two branches are forced. *)

From mathcomp Require Import all_ssreflect zify.
From Circuitcheck Require Import Distributions Circuits Sauerhoff.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

(** Every list of [k] bits. *)
Fixpoint words k : seq (seq bool) :=
  if k is j.+1 then map (cons false) (words j) ++ map (cons true) (words j) else [:: [::]].

Section Overwriting.

Variable V : finType.
Implicit Types (x y : assignment V bool) (cells : seq V) (F : assignment V bool -> nat).

Definition overwrite cells (word : seq bool) x : assignment V bool :=
  [ffun i => if i \in cells then nth false word (index i cells) else x i].

Lemma sum_over_one_cell i F :
  \sum_x (F (overwrite [:: i] [:: false] x) + F (overwrite [:: i] [:: true] x)) = 2 * \sum_x F x.
Proof.
pose flipped x := overwrite [:: i] [:: ~~ x i] x.
have same x : overwrite [:: i] [:: x i] x = x.
  by apply/ffunP=> j; rewrite ffunE inE /= eq_sym; case: eqP => // ->.
have twice : involutive flipped.
  move=> x; apply/ffunP=> j; rewrite !ffunE !inE /= eqxx /= negbK eq_sym.
  by case: eqP => // ->.
rewrite mul2n -addnn [X in _ = _ + X](reindex_inj (inv_inj twice)) -big_split /=.
by apply: eq_bigr => x _; rewrite -[in X in _ = X + _](same x) /flipped; case: (x i) => //=; lia.
Qed.

Lemma sum_over_cells cells F :
  \sum_x \sum_(word <- words (size cells)) F (overwrite cells word x) = 2 ^ size cells * \sum_x F x.
Proof.
elim: cells F => [|i cells IH] F.
  rewrite mul1n; apply: eq_bigr => x _; rewrite big_seq1; congr F.
  by apply/ffunP=> j; rewrite ffunE.
have first_cell v word x :
    overwrite (i :: cells) (v :: word) x = overwrite [:: i] [:: v] (overwrite cells word x).
  by apply/ffunP=> j; rewrite !ffunE !inE /= eq_sym; case: eqP.
rewrite /= expnSr -mulnA -(sum_over_one_cell i) -IH; apply: eq_bigr => x _.
by rewrite big_cat !big_map -big_split; apply: eq_bigr => word _; rewrite !first_cell.
Qed.

(** ** The last two variables of an OBDD *)

Implicit Type f : pred (assignment V bool).

(** 0 unless [g u v], and otherwise 2 to the number of those two values that are forced. *)
Definition gain (g : bool -> bool -> bool) (u v : bool) : nat :=
  let can a := g a false || g a true in
  4 * g u v %/ ((can false + can true) * (g u false + g u true)).

Definition last_gain f p q x : nat :=
  gain (fun u v => f (overwrite [:: p; q] [:: u; v] x)) (x p) (x q).

Lemma overwrite_two p q x y :
  (forall i, i \notin [:: p; q] -> y i = x i) -> overwrite [:: p; q] [:: y p; y q] x = y.
Proof.
move=> same; apply/ffunP=> i; rewrite ffunE; case: ifPn => [inside|/same //].
by rewrite -[[:: y p; y q]]/(map y [:: p; q]) (nth_map p) ?index_mem ?nth_index.
Qed.

Lemma last_gain_gt0 f p q x : (0 < last_gain f p q x) = f x.
Proof.
rewrite -[in RHS](@overwrite_two p q x x) // /last_gain /gain.
by case: (x p) (x q) => [] []; do 4!case: (f _).
Qed.

Lemma choices_cat early late f x :
  exists2 g : pred (assignment V bool), forall y, g y -> f y /\ {in early, y =1 x}
    & choices (early ++ late) f x <= 2 ^ size early * choices late g x.
Proof.
elim: early f => [|i early IH] f; first by exists f; rewrite ?mul1n.
have [g inside few] := IH (fun y => f y && (y i == x i)); exists g.
  by move=> y /inside [/andP [model /eqP at_i] same]; split=> // j /predU1P [->|/same].
by rewrite /= expnS -mulnA leq_mul // (leq_trans (max_card _)) ?card_bool.
Qed.

Lemma last_gain_le f early p q x :
  (forall i, i \in early ++ [:: p; q]) ->
  last_gain f p q x * choices (early ++ [:: p; q]) f x <= 2 ^ size (early ++ [:: p; q]).
Proof.
move=> every; have [g inside few] := choices_cat early [:: p; q] f x.
apply: leq_trans (leq_mul (leqnn _) few) _; rewrite size_cat expnD mulnCA leq_mul //.
pose h u v := f (overwrite [:: p; q] [:: u; v] x).
have is_model y : g y -> h (y p) (y q).
  case/inside=> model same; rewrite /h overwrite_two // => i /negbTE other.
  by apply: same; move: (every i); rewrite mem_cat other orbF.
apply: leq_trans (_ : 4 * h (x p) (x q) <= _); last by case: (h _ _).
apply: leq_trans (leq_trunc_div _ _); apply: leq_mul (leqnn _) _; rewrite /= muln1 leq_mul //.
  apply: (@live_le _ _ _ (fun a => h a false || h a true)) => y /is_model.
  by case: (y q) => ->; rewrite ?orbT.
by apply: (@live_le _ _ _ (h (x p))) => y /andP [/is_model + /eqP <-].
Qed.

End Overwriting.
