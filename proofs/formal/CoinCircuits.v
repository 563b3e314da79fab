(** * Independent coins, as circuits

    These serve as examples and counterexamples for pruning. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Distributions Circuits Coins.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

(** The first four variables. *)
Notation X0 := ord0.
Notation X1 := (lift ord0 X0).
Notation X2 := (lift ord0 X1).
Notation X3 := (lift ord0 X2).

Notation circuit_on_bits n := (circuit [finType of 'I_n] [finType of bool]).

(** A sum of the two indicators of variable i. Edge 2 i + 1 is for true, and edge 2 i for false. *)
Definition coin_circuit n (i : 'I_n) : circuit_on_bits n :=
  Plus (Edge i.*2.+1 (Indicator i true)) (Edge i.*2 (Indicator i false)).

(** The product of two coins. *)
Definition two_coins : circuit_on_bits 2 := Times (coin_circuit X0) (coin_circuit X1).

(** The product of three coins, and of the indicator that a fourth bit is 0. *)
Definition three_coins_and_a_zero : circuit_on_bits 4 :=
  Times (coin_circuit X0) (Times (coin_circuit X1) (Times (coin_circuit X2) (Indicator X3 false))).

Section CoinCircuits.

Variable R : realFieldType.
Implicit Types (w : nat -> R) (p : R).

(** The weights with which each coin is true with probability [p]. *)
Definition bias p (e : nat) : R := if odd e then p else 1 - p.

Lemma bias_ge0 p : 0 <= p <= 1 -> forall e, 0 <= bias p e.
Proof. by move=> /andP [p_ge0 p_le1] e; rewrite /bias; case: odd; rewrite ?subr_ge0. Qed.

Lemma bias_within p : 0 <= p <= 1 -> forall e, 0 <= bias p e <= 1.
Proof.
move=> within e; rewrite bias_ge0 //=; case/andP: within => p_ge0 p_le1.
by rewrite /bias; case: odd; rewrite // ger_addl oppr_le0.
Qed.

Lemma output_coin n w (i : 'I_n) x : output w (coin_circuit i) x = w (x i + i.*2)%N.
Proof. by rewrite /=; case: (x i); rewrite mulr0 mulr1 ?addr0 ?add0r. Qed.

Lemma coin_deterministic n w (i : 'I_n) : deterministic w (coin_circuit i).
Proof. by split=> // x /=; case: (x i); [right|left]; rewrite mulr0. Qed.

Lemma output_two_coins w x : output w two_coins x = w (x X0) * w (x X1 + 2)%N.
Proof. by rewrite -[nat_of_bool (x X0)]addn0 -(output_coin w X0) -(output_coin w X1). Qed.

Lemma output_three_coins w x : output w three_coins_and_a_zero x =
  w (x X0) * (w (x X1 + 2)%N * (w (x X2 + 4)%N * (x X3 == false)%:R)).
Proof.
by rewrite -[nat_of_bool (x X0)]addn0 -(output_coin w X0) -(output_coin w X1) -(output_coin w X2).
Qed.

Lemma sum_over_bits n (F : 'I_n -> bool -> R) :
  \sum_(x : bits n) \prod_i F i (x i) = \prod_i (F i true + F i false).
Proof. by rewrite -bigA_distr_bigA; apply: eq_bigr => i _; rewrite big_bool. Qed.

Lemma mass_two_coins w : \sum_x output w two_coins x = (w 1%N + w 0%N) * (w 3%N + w 2%N).
Proof.
have := @sum_over_bits 2 (fun i b => w (b + i.*2)%N); rewrite !big_ord_recl big_ord0 mulr1 => <-.
by apply: eq_bigr => x _; rewrite output_two_coins !big_ord_recl big_ord0 mulr1 addn0.
Qed.

Lemma mass_three_coins w :
  \sum_x output w three_coins_and_a_zero x = (w 1%N + w 0%N) * ((w 3%N + w 2%N) * (w 5%N + w 4%N)).
Proof.
have := @sum_over_bits 4 (fun i b => if (i < 3)%N then w (b + i.*2)%N else (b == false)%:R).
rewrite !big_ord_recl big_ord0 /= add0r !mulr1 => <-; apply: eq_bigr => x _.
by rewrite [LHS]output_three_coins !big_ord_recl big_ord0 mulr1 /= addn0.
Qed.

Lemma two_coins_PC p : 0 <= p <= 1 -> deterministic_PC (bias p) two_coins.
Proof.
move=> /[dup] /bias_ge0 ge0 /bias_within within; split=> //.
- by split; rewrite //= !setUid disjoints1 inE.
- by split; apply: coin_deterministic.
- by split=> [x|]; rewrite ?output_ge0 // mass_two_coins /bias /= addrC subrK mulr1.
Qed.

Lemma three_coins_PC p : 0 <= p <= 1 -> deterministic_PC (bias p) three_coins_and_a_zero.
Proof.
move=> /[dup] /bias_ge0 ge0 /bias_within within; split=> //.
- by do !split; rewrite //= !setUid disjoints1 !inE.
- by do 3!(split; first exact: coin_deterministic).
- by split=> [x|]; rewrite ?output_ge0 // mass_three_coins /bias /= addrC subrK !mulr1.
Qed.

End CoinCircuits.

(** Weights for coins of 7/10. *)
Definition seven_tenths : nat -> rat := bias (7%:R / 10%:R).

Lemma seven_tenths_PC : deterministic_PC seven_tenths two_coins.
Proof. exact: two_coins_PC. Qed.

Lemma seven_tenths_ge0 e : 0 <= seven_tenths e.
Proof. exact: bias_ge0. Qed.
