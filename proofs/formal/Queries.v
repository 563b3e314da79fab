(** * Marginals, MAP values and conditionals

    These are the queries of Sections 2.1 and 5 of "On the Hardness of Approximating Distributions".
    The paper's assignment y to a subset Y of the variables is written here as the pair [Y y]. The
    [y] gives a value to every variable, but those outside [Y] are never read. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Distributions Circuits.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Lemma bigmax_attained (R : realFieldType) (T : eqType) (s : seq T) (P : pred T) (F : T -> R) :
  let m := \big[Num.max/0]_(i <- s | P i) F i in m = 0 \/ exists i, [/\ i \in s, P i & m = F i].
Proof.
rewrite /= big_seq_cond; elim/big_rec: _ => [|i m /andP [listed holds] IH]; first by left.
by case: leP => // _; right; exists i.
Qed.

Lemma le_bigmax_seq (R : realFieldType) (T : eqType) (s : seq T) (P : pred T) (F : T -> R) i :
  i \in s -> P i -> F i <= \big[Num.max/0]_(j <- s | P j) F j.
Proof.
move=> + holds; elim: s => // j s IH; rewrite big_cons => /predU1P [<-|/IH below].
  by rewrite holds le_maxr lexx.
by case: ifP; rewrite // le_maxr below orbT.
Qed.

Section Events.

Variables (R : realFieldType) (X : finType).
Implicit Types (P Q : X -> R) (A : pred X).

(** The largest [P x] among the outcomes [x] of the event [A]. *)
Definition peak P A : R := \big[Num.max/0]_(x | A x) P x.

(** [P], conditioned on the event [A]. *)
Definition given P A (x : X) : R := if A x then P x / chance P A else 0.

Lemma peak_ge0 P A : 0 <= peak P A.
Proof. by apply: (big_rec (fun m => 0 <= m)) => // x m _ m_ge0; rewrite le_maxr m_ge0 orbT. Qed.

Lemma le_peak P A x : A x -> P x <= peak P A.
Proof. exact/le_bigmax_seq/mem_index_enum. Qed.

Lemma peak_le P A bound : 0 <= bound -> (forall x, A x -> P x <= bound) -> peak P A <= bound.
Proof.
by move=> ? ?; apply: (big_ind (fun m => m <= bound)) => // a b; rewrite le_maxl => -> ->.
Qed.

Lemma peak_at P A best :
  A best -> 0 <= P best -> (forall x, A x -> P x <= P best) -> peak P A = P best.
Proof. by move=> ? ? ?; apply/eqP; rewrite eq_le peak_le ?le_peak. Qed.

Lemma given_distribution P A : distribution P -> 0 < chance P A -> distribution (given P A).
Proof.
move=> [P_ge0 _] possible; split=> [x|].
  by rewrite /given; case: ifP => // _; rewrite divr_ge0 // ltW.
by rewrite -big_mkcond -mulr_suml mulfV ?gt_eqF.
Qed.

Lemma peak_error_le_tv P Q A :
  distribution P -> distribution Q -> `|peak P A - peak Q A| <= tv P Q.
Proof.
have one_side P' Q' : distribution P' -> distribution Q' -> peak P' A - peak Q' A <= tv P' Q'.
  move=> dP dQ; rewrite ler_subl_addr; apply: peak_le => [|x Ax].
    by rewrite addr_ge0 ?tv_ge0 ?peak_ge0.
  have := chance_gap_le_tv (pred1 x) dP dQ; rewrite !chance_of_outcome ler_subl_addr.
  by move/le_trans; apply; rewrite ler_add2l le_peak.
by move=> dP dQ; rewrite ler_norml ler_oppl opprB {1}tv_sym !one_side.
Qed.

End Events.

Section Queries.

Variables (R : realFieldType) (V D : finType).
Implicit Types (P : assignment V D -> R) (Y E : {set V}) (x y e : assignment V D).

(** [x] gives the variables in [Y] the same values as [y] does. *)
Definition agrees Y y x : bool := [forall i in Y, x i == y i].

(** P(y), where [y] is read only at the variables in [Y]. *)
Definition marginal P Y y : R := chance P (agrees Y y).

(** The maximum of P(y, e) over the assignments y to the variables outside E. *)
Definition map_value P E e : R := peak P (agrees E e).

(** P(y | e), where [y] is read only at the variables in [Y], and [e] at those in [E]. *)
Definition conditional P Y y E e : R :=
  chance P (fun x => agrees Y y x && agrees E e x) / marginal P E e.

(** The maximum of P(y | e) over the assignments y to the variables outside E. *)
Definition conditional_map P E e : R := peak (given P (agrees E e)) (agrees E e).

Lemma agrees_everywhere y x : agrees setT y x = (x == y).
Proof.
apply/forall_inP/eqP => [same|-> //].
by apply/ffunP => i; apply/eqP/same; rewrite inE.
Qed.

Lemma agrees_at i y x : agrees [set i] y x = (x i == y i).
Proof. by apply/forall_inP/idP => [|same j /set1P -> //]; apply; rewrite inE. Qed.

Lemma marginal_of_all P x : marginal P setT x = P x.
Proof. by apply: big_pred1 => y; rewrite agrees_everywhere. Qed.

Lemma conditional_given P Y y E e :
  conditional P Y y E e = marginal (given P (agrees E e)) Y y.
Proof. by rewrite /conditional /chance mulr_suml big_mkcondr. Qed.

Lemma conditional_of_all P x E e :
  agrees E e x -> conditional P setT x E e = P x / marginal P E e.
Proof. by move=> fits; rewrite conditional_given marginal_of_all /given fits. Qed.

Lemma conditional_map_at P E e best :
  distribution P -> agrees E e best -> (forall x, agrees E e x -> P x <= P best) ->
  conditional_map P E e = P best / marginal P E e.
Proof.
move=> dP fits likeliest; have [P_ge0 _] := dP.
rewrite /conditional_map (peak_at fits) /given ?fits ?divr_ge0 ?chance_ge0 // => x fits_too.
by rewrite fits_too ler_wpmul2r ?invr_ge0 ?chance_ge0 ?likeliest.
Qed.

End Queries.
