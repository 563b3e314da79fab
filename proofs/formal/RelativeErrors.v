(** * Theorem 3.1: small relative errors in the marginals bound the total variation *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Distributions Circuits Queries Coins.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section RelativeErrors.

Variable R : realFieldType.
Implicit Types eps p q : R.

(** The paper's condition on the ratio p / q. It does not say what 0 / 0 is, and we count that as
    no error, which lets more pairs in. Coq has p / 0 = 0, so q = 0 < p fails, as it should. *)
Definition within_factor eps p q : Prop :=
  (p = 0 /\ q = 0) \/ 1 / (1 + eps) <= p / q <= 1 + eps.

(** Section 3.1: every marginal of P is within a factor 1 + eps of Q's, or both are 0. *)
Definition relative_approximator (V D : finType) eps (P Q : assignment V D -> R) : Prop :=
  forall Y y, within_factor eps (marginal P Y y) (marginal Q Y y).

Lemma within_factor_iff eps p q : 0 <= eps -> 0 <= p -> 0 <= q ->
  within_factor eps p q <-> q <= (1 + eps) * p /\ p <= (1 + eps) * q.
Proof.
move=> eps_ge0 p_ge0; have factor_gt0 : 0 < 1 + eps by rewrite ltr_paddr ?ltr01.
rewrite /within_factor le0r => /predU1P [->|q_gt0].
  rewrite invr0 !mulr0 div1r invr_le0 (leNgt (1 + eps)) factor_gt0.
  split=> [[[-> _]|//]|[_ p_le0]]; first by rewrite mulr0.
  by left; split=> //; apply/eqP; rewrite eq_le p_le0.
rewrite ler_pdivl_mulr // div1r ler_pdivr_mull // ler_pdivr_mulr //.
split=> [[[_ q0]|/andP //]|/andP]; last by right.
by rewrite q0 ltxx in q_gt0.
Qed.

(** The paper's step |p - q| <= eps min(p, q), where twice the minimum is p + q - |p - q|. *)
Lemma gap_within_factor eps p q :
  q <= (1 + eps) * p -> p <= (1 + eps) * q -> `|p - q| * (2%:R + eps) <= eps * (p + q).
Proof.
wlog q_le_p : p q / q <= p => [ordered|_].
  by case/orP: (le_total q p) => [/ordered //|/ordered ? ? ?]; rewrite distrC [p + q]addrC; auto.
rewrite ger0_norm ?subr_ge0 // mulrDl mul1r -ler_subl_addl => gap.
rewrite mulrDr -ler_subr_addr [_ * eps]mulrC -mulrBr opprB [p + q]addrC addrACA.
by rewrite subrr addr0 -mulr2n mulrnAr mulr_natr ler_pmuln2r.
Qed.

(** If every marginal of Q is within a factor of 1 + eps of P's, the total variation is at most
    eps / (2 + eps). That is no more than the paper's eps / 2. *)
Theorem theorem_3_1 (V D : finType) eps (P Q : assignment V D -> R) :
  0 <= eps -> distribution P -> distribution Q -> relative_approximator eps P Q ->
  tv P Q <= eps / (2%:R + eps) <= eps / 2%:R.
Proof.
move=> eps_ge0 [P_ge0 P1] [Q_ge0 Q1] close.
have positive : 0 < 2%:R + eps by rewrite ltr_paddr ?ltr0n.
apply/andP; split; last by rewrite ler_wpmul2l // lef_pinv ?posrE ?ltr0n // ler_addl.
rewrite ler_pdivl_mulr // mulrAC ler_pdivr_mulr ?ltr0n //.
have -> : eps * 2%:R = \sum_x eps * (P x + Q x) by rewrite -mulr_sumr big_split /= P1 Q1.
rewrite mulr_suml; apply: ler_sum => x _.
have := close setT x; rewrite !marginal_of_all => /within_factor_iff [] //.
exact: gap_within_factor.
Qed.

(** For every eps and any number of bits, some pair attains eps / (2 + eps). They are the coins
    with odds of 1 + eps and of its inverse. *)
Theorem theorem_3_1_sharp n eps : 0 <= eps ->
  exists P Q : bits n.+1 -> R,
    [/\ distribution P, distribution Q, relative_approximator eps P Q
      & tv P Q = eps / (2%:R + eps)].
Proof.
move=> eps_ge0; have positive : 0 < 2%:R + eps by rewrite ltr_paddr ?ltr0n.
pose q := (2%:R + eps)^-1; pose p := (1 + eps) * q.
have q_ge0 : 0 <= q by rewrite invr_ge0 ltW.
have grows (r : R) : 0 <= r -> r <= (1 + eps) * r by move=> ?; rewrite ler_pemull ?ler_addl.
have p_ge0 : 0 <= p by apply: le_trans (grows _ q_ge0).
have total : q + p = 1 by rewrite -{1}[q]mul1r -mulrDl addrA mulfV ?gt_eqF.
have dP : distribution (coin n p) by apply: coin_distribution; rewrite p_ge0 -total ler_addr.
have dQ : distribution (coin n q) by apply: coin_distribution; rewrite q_ge0 -total ler_addl.
exists (coin n p), (coin n q); split=> // [Y y|]; last first.
  by rewrite coin_tv /p mulrDl mul1r addrC addKr ger0_norm ?mulr_ge0.
have q_le : q <= (1 + eps) * p by apply: le_trans (grows _ q_ge0) (grows _ p_ge0).
have [rest_p rest_q] : 1 - p = q /\ 1 - q = p by rewrite -total addrK addrC addKr.
apply/within_factor_iff; rewrite ?chance_ge0 // !mulr_sumr.
by split; apply: ler_sum => x _; rewrite /coin /either rest_p rest_q;
  do 2?case: ifP => _ //; rewrite mulr0.
Qed.

End RelativeErrors.

Example theorem_3_1_sharp_example :
  exists P Q : bits 3 -> rat,
    [/\ distribution P, distribution Q, relative_approximator 1 P Q & tv P Q = 1 / 3%:R].
Proof. exact: (theorem_3_1_sharp 2 ler01). Qed.

(** The premises are met by two different distributions. *)
Example theorem_3_1_example :
  exists P Q : bits 3 -> rat, 0 < tv P Q /\ tv P Q <= 1 / 3%:R <= (1 / 2%:R : rat).
Proof.
have [P [Q [dP dQ close apart]]] := theorem_3_1_sharp_example.
by exists P, Q; split; [rewrite apart | exact: (theorem_3_1 ler01 dP dQ close)].
Qed.
