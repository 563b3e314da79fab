(** * Every pass of peeling gives a lower bound on the separation rank

    The steps are those of docs/peeling.md, with the formulas of
    circuitcheck/certificates/peeling/steps.py. A step gives a new state, and a number of copies of
    it. Weights are exact, and cores are known only modulo the prime p. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Distributions Circuits TableRank SeparationRank.
From Circuitcheck Require Import Cores Residues KnownBlocks BlockStates.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.

Section PeelingRule.

Variables (F : realFieldType) (p : nat).
Implicit Types (I J : finType) (K L n r : nat) (s : side) (signed is_A : bool).
Notation Fp := (integers_modulo p).

(** BlockStates.v says what the first two mean, and Residues.v the third. *)
Inductive state K : Type :=
  | Known (s : side) (dimension : nat)
  | Settled (counts : 'I_K -> nat) (blocks : nat) (signed : bool)
  | Modular (T : core Fp K) (signed : bool) (pending : nat).
Arguments Known {K}.

Definition side_of is_A : side := if is_A then SideA else SideB.

(** The core with the probes of that side first. *)
Definition seen_from (R : fieldType) K is_A (T : core R K) : core R K := if is_A then T else flip T.

(** The states of a leaf whose unit k has the weight [W k j] at the value j. *)
Inductive leaf_step K J is_A (W : 'I_K -> J -> F) : state K -> Prop :=
  | Input r : r <= rank_of W -> leaf_step is_A W (Known (side_of is_A) r)
  | Constant signed :
      (~~ signed -> forall k j, (0 <= W k j)%R) ->
      leaf_step is_A W (Settled (fun k => [exists j, W k j != 0%R]) 1 signed)
  | Probe (W' : J -> 'I_K -> Fp) signed :
      (forall j k, residue (W k j) (W' j k)) -> (~~ signed -> forall k j, (0 <= W k j)%R) ->
      leaf_step is_A W (Modular (seen_from is_A (chosen W')) signed 1).

(** A state through the matrix [M]. *)
Inductive map_step K L (M : 'M[F]_(L, K)) : state K -> nat -> state L -> Prop :=
  | MapKnown is_A r rank :
      rank <= \rank M -> map_step M (Known (side_of is_A) r) 1 (Known (side_of is_A) (r + rank - K))
  | MapKnownToBoth r signed :
      sign_fits signed M ->
      map_step M (Known BothSides r) 1 (Settled (fun l => r - zeros_in_row M l) (maxn r 1) signed)
  | MapSettled counts blocks signed signed' :
      sign_fits signed' M ->
      map_step M (Settled counts blocks signed) 1
        (Settled (fun l => \max_(k | sure_term (signed || signed') M l k) counts k) blocks
                 (signed || signed'))
  | MapSettledDense counts blocks signed signed' best :
      sign_fits signed' M -> (forall l, sure_term (signed || signed') M l best) ->
      map_step M (Settled counts blocks signed) (counts best)
        (Settled (fun=> 1) 1 (signed || signed'))
  | MapCore (M' : 'M[Fp]_(L, K)) T signed signed' pending :
      (forall l k, residue (M l k) (M' l k)) -> sign_fits signed' M ->
      map_step M (Modular T signed pending) 1 (Modular (through M' T) (signed || signed') pending).

(** The Hadamard product of two states. *)
Inductive join_step K : state K -> state K -> nat -> state K -> Prop :=
  | JoinKnown s s' r r' :
      join_step (Known s r) (Known s' r') 1 (Known (joint_side s s') (r + r' - K))
  | JoinKnownSettled s r counts blocks signed :
      join_step (Known s r) (Settled counts blocks signed) blocks
        (Known s (r + (\sum_u counts u) %/ blocks - K))
  | JoinSettled counts counts' blocks blocks' signed signed' :
      join_step (Settled counts blocks signed) (Settled counts' blocks' signed') 1
        (Settled (fun u => counts u * counts' u) (blocks * blocks') (signed || signed'))
  | JoinCores T T' signed signed' pending pending' :
      join_step (Modular T signed pending) (Modular T' signed' pending') 1
        (Modular (hadamard T T') (signed || signed') (pending * pending'))
  | JoinSwapped x y n z : join_step y x n z -> join_step x y n z.

(** From one state of a subtree to another. *)
Inductive change_step K : state K -> nat -> state K -> Prop :=
  | Restrict (T : core Fp K) I J (P : I -> probes_A T -> Fp)
             (Q : J -> probes_B T -> Fp) signed pending :
      change_step (Modular T signed pending) 1 (Modular (mixture P Q) signed pending)
  | Peel is_A (T : core Fp K) probe signed pending :
      rank_by_A T = #|probes_B T| * span_dimension T ->
      change_step (Modular (seen_from is_A T) signed pending) 1
        (Modular (seen_from is_A (chosen (T^~ probe))) signed (pending * #|probes_B T|))
  | PeelInFull is_A (T : core Fp K) probe signed pending :
      rank_by_A T = #|probes_B T| * span_dimension T -> span_dimension T = K ->
      change_step (Modular (seen_from is_A T) signed pending) (pending * #|probes_B T|)
        (Modular (seen_from is_A (chosen (T^~ probe))) signed 1)
  | Know is_A (T : core Fp K) probe signed pending :
      change_step (Modular (seen_from is_A T) signed pending) 1
        (Known (side_of is_A) (rank_of (T^~ probe)))
  | KnowInFull is_A (T : core Fp K) probe signed pending :
      rank_of (T^~ probe) = K ->
      change_step (Modular (seen_from is_A T) signed pending) pending (Known (side_of is_A) K)
  | SettleCore (T : core Fp K) a b signed pending :
      change_step (Modular T signed pending) 1 (Settled (fun u => T a b u != 0%R) 1 signed)
  | SettleKnown is_A : change_step (Known (side_of is_A) K) 1 (Settled (fun=> 1) 1 false)
  | Open is_A :
      change_step (Known (side_of is_A) K) 1
        (Modular (seen_from is_A (chosen (fun u k : 'I_K => (u == k)%:R%R))) false 1)
  | Focus counts blocks signed best :
      change_step (Settled counts blocks signed) 1
        (Settled (fun u => if u == best then counts best else counts u + counts best - blocks)
                 (counts best) signed)
  | CountBlocks counts blocks signed :
      (forall u, blocks <= counts u) ->
      change_step (Settled counts blocks signed) blocks (Settled (fun=> 1) 1 signed).

(** The rank that one copy of the root's state gives. *)
Definition rank_at_root (x : state 1) : nat :=
  match x with
  | Known _ r => r
  | Settled counts _ _ => counts ord0
  | Modular T _ pending => pending * rank_of (fun a b => T a b ord0)
  end.

(** ** Each step keeps the meaning of its states *)

(** The core [T] has n copies of the state [x]. *)
Definition has_copies K n (x : state K) (T : core F K) : Prop :=
  match x with
  | Known s r => known s n r T
  | Settled counts blocks signed => settled (n * blocks) (fun u => n * counts u) signed T
  | Modular U signed pending => lifts_copies n signed pending U T
  end.

Lemma has_copies_larger K n x (S T : core F K) : has_copies n x S -> within S T -> has_copies n x T.
Proof.
case: x => [s r [J [f [d [? inside ? ?]]]]|counts blocks signed [J [v [? inside ? ?]]]
           |U signed pending [J [first [? inside]]]] larger.
- by exists J, f, d; split=> //; apply: contains_larger larger.
- by exists J, v; split=> //; apply: contains_larger larger.
- by exists J, first; split=> //; apply: lifts_larger larger.
Qed.

Lemma known_copies K s n r (U T : core F K) :
  copies_in n U T -> known_block s r U -> known s n r T.
Proof.
move=> copies block; exists [finType of 'I_n], (fun=> U), (fun=> r).
by split=> // [|rest|]; rewrite ?sum_nat_const card_ord.
Qed.

Lemma settled_copies K n (counts : pred 'I_K) signed v (U T : core F K) :
  copies_in n U T -> within (fixed v) U -> (forall u, counts u -> v u != 0%R) ->
  (~~ signed -> forall u, (0 <= v u)%R) -> has_copies n (Settled counts 1 signed) T.
Proof.
move=> copies inside nonzero sign; exists [finType of 'I_n], (fun=> v).
split=> [|rest|/sign //|u]; first by rewrite card_ord muln1.
  by rewrite sum_nat_const card_ord (leq_trans _ (copies rest)) ?leq_mul.
by rewrite card_as_sum sum_nat_const card_ord leq_mul //; case: (counts u) (nonzero u) => // ->.
Qed.

Lemma one_side is_A : side_of is_A <> BothSides.
Proof. by case: is_A. Qed.

Lemma whole_rank_seen K is_A (T rest : core F K) :
  whole_rank (seen_from is_A T) rest = whole_rank T (seen_from is_A rest).
Proof. by case: is_A; rewrite //= whole_rank_flip. Qed.

Lemma known_seen K is_A r (T : core F K) :
  known_block SideA r T -> known_block (side_of is_A) r (seen_from is_A T).
Proof. by case: is_A => // found; apply/known_to_B; rewrite flipK. Qed.

Lemma seen_twice (R : fieldType) K is_A : involutive (@seen_from R K is_A).
Proof. by case: is_A => // T; apply: flipK. Qed.

Lemma copies_seen K is_A n (U T : core F K) :
  copies_in n U (seen_from is_A T) <-> copies_in n (seen_from is_A U) T.
Proof.
by split=> copies rest; have := copies (seen_from is_A rest); rewrite !whole_rank_seen seen_twice.
Qed.

Lemma pending_seen K is_A n signed pending (U : core Fp K) (T : core F K) :
  lifts_copies n signed pending (seen_from is_A U) T <->
    lifts_copies n signed pending U (seen_from is_A T).
Proof. by case: is_A => //; split=> /pending_flip; rewrite flipK. Qed.

Lemma leaf_step_sound K J is_A (W : 'I_K -> J -> F) x :
  leaf_step is_A W x -> has_copies 1 x (seen_from is_A (chosen (fun j k => W k j))).
Proof.
case=> [r small|signed sign|W' signed each sign]; last first.
- apply/pending_seen/none_pending; rewrite seen_twice; exists (fun j _ k => W k j).
  by split=> [j b k|/sign //|]; [apply: each | apply: one_copy].
- have [c c_ge0 nonzero] := mixture_without_cancelling W.
  apply: (settled_copies (one_copy _) _ nonzero) => [|/sign W_ge0 k].
    have inside : within (fixed (fun k => \sum_j c j * W k j)%R) (chosen (fun j k => W k j)).
      by apply: within_chosen => _; exists c.
    by case: is_A; last move/within_flip: inside.
  by apply: sumr_ge0 => j _; apply: mulr_ge0.
- apply/(known_copies (one_copy _))/known_seen.
  by apply: known_block_weaken (known_chosen _) _ (fun=> leqnn _); rewrite rank_of_transpose.
Qed.

Lemma map_step_sound K L (M : 'M[F]_(L, K)) x m y n T :
  map_step M x m y -> has_copies n x T -> has_copies (n * m) y (through M T).
Proof.
case=> [is_A r rank small|r signed sign|counts blocks signed signed' sign
       |counts blocks signed signed' best sign sure|M' U signed signed' pending] /=; rewrite ?muln1.
- case/(known_through M (@one_side is_A)) => J [f [d [? ? ? mean]]]; exists J, f, d; split=> //.
  by rewrite (leq_trans _ mean) // leq_mul // leq_sub2r // leq_add2l.
- case: r => [_|r /(known_to_both_through sign)]; last by rewrite (maxn_idPl _).
  by apply: settled_weaken (settled_at_zero _ _ _) _ => l; rewrite muln0.
- move/(settled_through sign)/settled_weaken; apply=> l.
  by rewrite (big_morph _ (maxnMr n) (muln0 n)).
- exact: settled_through_dense.
- exact: pending_through.
Qed.

Lemma join_step_sound K (x y z : state K) m n n' T T' :
  join_step x y m z -> has_copies n x T -> has_copies n' y T' ->
  has_copies (n * n' * m) z (hadamard T T').
Proof.
move=> step; elim: step n n' T T' => {x y z m}
  [s s' r r'|s r counts blocks signed|counts counts' blocks blocks' signed signed'
  |U U' signed signed' pending pending'|x y m z _ IH] n n' T T' first second; rewrite ?muln1.
- exact: known_times_known.
- rewrite -mulnA; apply: known_times_settled first second _.
  by rewrite -big_distrr -mulnA leq_mul // mulnC leq_trunc_div.
- rewrite /= mulnACA; apply: settled_weaken (settled_times_settled first second) _ => u.
  by rewrite mulnACA.
- exact: pending_hadamard.
- by rewrite [n * _]mulnC; apply: has_copies_larger (IH _ _ _ _ second first) (within_swap _ _).
Qed.

Lemma free_choice K is_A n (T : core F K) I (W : I -> 'I_K -> F) :
  known (side_of is_A) n K T -> copies_in n (seen_from is_A (chosen W)) T.
Proof.
case/known_in_full=> J [block [<- inside full]] rest; rewrite -sum_nat_const.
apply: (contains_smaller inside) => j.
have any (M : 'M[F]_K) : K <= \rank M -> within (chosen W) (chosen M).
  rewrite col_leq_rank => /submx_full spans; apply: within_chosen => i.
  have /submxP [c /rowP W_is] := spans _ (\row_k W i k)%R.
  by exists (c ord0) => k; have := W_is k; rewrite !mxE.
case: is_A {full} (full j) => -[M /any first]; apply: within_trans => //.
exact: within_flip.
Qed.

Lemma known_of_residues K is_A n signed (U : core Fp K) probe (T : core F K) :
  lifts n signed U (seen_from is_A T) -> known (side_of is_A) n (rank_of (U^~ probe)) T.
Proof.
move=> [f [each _ /copies_seen true_copies]].
apply/(known_copies true_copies)/known_seen/(known_block_weaken (known_chosen (f^~ probe))).
  by apply: rank_of_residues => a k; apply: each.
exact: (@within_subtable _ _ (chosen _) (Core f) id (fun=> probe)).
Qed.

Lemma change_step_sound K (x y : state K) m n T :
  change_step x m y -> has_copies n x T -> has_copies (n * m) y T.
Proof.
case=> [U I J P Q signed pending|is_A U probe signed pending full
       |is_A U probe signed pending free full|is_A U probe signed pending
       |is_A U probe signed pending full|U a b signed pending|is_A|is_A
       |counts blocks signed best|counts blocks signed same] copies; rewrite ?muln1.
- exact: pending_mixture copies _.
- exact/pending_seen/(pending_peel _ full)/pending_seen.
- apply/pending_seen/none_pending/pending_confirmed; first by rewrite peeled_span.
  exact/(pending_peel _ free)/pending_seen.
- exact/known_of_residues/first_copy/pending_seen/copies.
- rewrite /= -[X in known _ _ X]full.
  apply: (@known_of_residues _ _ _ signed (chosen (U^~ probe)) tt).
  apply/(pending_confirmed full)/(pending_mixture (P := fun a a' => (a == a')%:R%R)
                                                  (Q := fun _ b => (probe == b)%:R%R)).
    exact/pending_seen/copies.
  by move=> a _ k; rewrite !sum_of_one.
- have [f [each sign true_copies]] := first_copy copies.
  apply: (settled_copies (v := f a b) true_copies) => [|u|/sign //]; last exact: residue_neq0.
  exact: (@within_subtable _ _ (fixed _) (Core f) (fun=> a) (fun=> b)).
- apply: (@settled_copies _ _ predT _ (fun=> 1%R) _ _
    (free_choice (fun (_ : unit) _ => 1%R) copies)).
  + by case: (is_A).
  + by move=> _ _; apply: oner_neq0.
  + by move=> _ _; apply: ler01.
- apply/pending_seen/none_pending; exists (fun u _ k => (u == k)%:R%R).
  split=> [u b k|_ u b k|]; [exact: residue_nat | exact: ler0n |].
  exact/copies_seen/(free_choice (fun u k : 'I_K => (u == k)%:R%R)).
- apply: settled_weaken (settled_focused best copies) _ => u.
  by case: ifP; rewrite ?mulnBr ?mulnDr.
- by rewrite /= muln1; apply: settled_weaken copies _ => u; apply: leq_mul.
Qed.

Lemma rank_at_root_sound n x (T : core F 1) :
  has_copies n x T -> n * rank_at_root x <= rank_of (fun a b => T a b ord0).
Proof.
pose one : core F 1 := fixed (fun=> 1%R).
have nonzero (U : core F 1) a b : U a b ord0 != 0%R -> 0 < whole_rank U one.
  by move=> found; rewrite whole_rank_at_root; apply/rank_of_gt0; exists a, b.
case: x => [s r|counts blocks signed|U signed pending]; last exact: pending_at_root.
all: rewrite /= -whole_rank_at_root.
- move=> [J [f [d [_ inside blocks mean]]]].
  apply/(leq_trans mean)/(leq_trans _ (inside one))/leq_sum => j _.
  case: (d j) (blocks j) (known_block_le_units (blocks j)) => [|[|//]] // + _.
  case: s {blocks} => -[W + /(_ one)].
  + by rewrite -rank_of_matrix
      => /rank_of_gt0 [i [k]] /[!ord1] /(nonzero (chosen W) _ tt) /leq_trans; apply.
  + rewrite -rank_of_matrix => /rank_of_gt0 [i [k]] /[!ord1] /(nonzero (flip (chosen W)) tt).
    exact: leq_trans.
  + case/card_gt0P=> u /[!ord1] in_W; apply/leq_trans/(nonzero (agreed F W) ord0 ord0).
    by rewrite /= in_W oner_neq0.
- move=> [J [v [_ inside _ counted]]].
  apply/(leq_trans (counted _))/(leq_trans _ (inside one)); rewrite card_as_sum.
  by apply: leq_sum => j _; case: (_ != _) (nonzero (fixed (v j)) tt tt) => // ->.
Qed.

(** ** A pass up a tree of matrices *)

Variables (V D : finType) (A : {set V}).

(** [pass A U g n x]: a subtree reads the variables [U] and has the units [g k], and the steps that
    [verify] replays reduce it to n copies of the state [x]. *)
Inductive pass : forall K, {set V} -> ('I_K -> assignment V D -> F) -> nat -> state K -> Prop :=
  | PassLeaf K i (W : 'I_K -> D -> F) x :
      leaf_step (i \in A) W x -> pass [set i] (fun k values => W k (values i)) 1 x
  | PassMatrix K L (M : 'M[F]_(L, K)) U g n x m y :
      pass U g n x -> map_step M x m y ->
      pass U (fun l values => \sum_k M l k * g k values)%R (n * m) y
  | PassProduct K (U U' : {set V}) g g' n n' (x x' : state K) m y :
      pass U g n x -> pass U' g' n' x' -> [disjoint U & U'] -> join_step x x' m y ->
      pass (U :|: U') (fun k values => g k values * g' k values)%R (n * n' * m) y
  | PassChange K U g n (x : state K) m y : pass U g n x -> change_step x m y -> pass U g (n * m) y.

Lemma pass_reads K U g n (x : state K) : pass U g n x -> forall k, reads U (g k).
Proof.
elim=> {K U g n x} // [K i W x _ k a b ->|K L M U g n x m y _ IH _ l|]; rewrite ?inE //.
  by apply: reads_span IH; exists (M l).
move=> K U U' g g' n n' x x' m y _ IH _ IH' _ _ k.
by apply: reads_mul;
  [apply: reads_subset (IH k); apply: subsetUl | apply: reads_subset (IH' k); apply: subsetUr].
Qed.

Lemma leaf_within K i (W : 'I_K -> D -> F) :
  within (seen_from (i \in A) (chosen (fun j k => W k j)))
    (core_of A (fun k values => W k (values i))).
Proof.
have [j0 _|none] := pickP (@predT D); last first.
  move=> rest; rewrite whole_rank_seen (leq_trans (rank_of_le_rows _)) // card_prod.
  by rewrite (eq_card0 none).
pose all j : assignment V D := [ffun=> j]; case in_A: (i \in A).
- apply: (@within_subtable _ _ (chosen _) (core_of A _) all (fun=> all j0)) => a b k.
  by rewrite /= !ffunE in_A.
- apply: (@within_subtable _ _ (flip (chosen _)) (core_of A _) (fun=> all j0) all) => a b k.
  by rewrite /= !ffunE in_A.
Qed.

Lemma pass_sound K U g n (x : state K) : pass U g n x -> has_copies n x (core_of A g).
Proof.
elim=> {K U g n x}.
- by move=> K i W x /leaf_step_sound /has_copies_larger; apply; apply: leaf_within.
- by move=> K L M U g n x m y _ copies /map_step_sound /(_ copies).
- move=> K U U' g g' n n' x x' m y /pass_reads only copies /pass_reads only' copies' apart step.
  apply: has_copies_larger (join_step_sound step copies copies') (core_of_product A only _) => k.
  by apply: reads_subset (only' k); rewrite -disjoints_subset disjoint_sym.
- by move=> K U g n x m y _ copies /change_step_sound; apply.
Qed.

(** For every tree of matrices, every cut and every choice of steps: the number of copies, times
    the rank of the root's state, is at most the separation rank of the root's one unit. *)
Theorem peeling_lower_bound U (g : 'I_1 -> assignment V D -> F) n x :
  pass U g n x -> n * rank_at_root x <= sep (g ord0) A.
Proof. by move/pass_sound/rank_at_root_sound; rewrite sep_splice. Qed.

End PeelingRule.

Arguments Known {p K}.

(** Two variables with the same leaf of K independent units, one on each side. Their product is
    known to both, and summing its units settles it in K blocks. *)
Example peeling_lower_bound_example K :
  let leaf (k j : 'I_K) : rat := (k == j)%:R%R in
  let output (x : assignment bool 'I_K) := (\sum_k leaf k (x true) * leaf k (x false))%R in
  is_true (K <= sep output [set true]).
Proof.
move=> leaf output; pose ones : 'M[rat]_(1, K) := const_mx 1%R.
have independent : K <= rank_of leaf by rewrite rank_of_identity ?card_ord.
have at_leaf i := PassLeaf (Input 2 (i \in [set true]) independent).
have apart : [disjoint [set true] & [set false]] by rewrite disjoints1 inE.
have := PassProduct (at_leaf true) (at_leaf false) apart (JoinKnown _ _ _ _ _ _).
rewrite !inE /= addnK => /PassMatrix /(_ (@MapKnownToBoth _ 2 _ _ ones K true ltac:(by []))).
move/peeling_lower_bound; rewrite /= !mul1n /zeros_in_row eq_card0 ?subn0 => [|k];
  last by rewrite inE mxE.
by move/leq_trans; apply; apply/eq_leq/eq_sep => x; apply: eq_bigr => k _; rewrite mxE mul1r.
Qed.
