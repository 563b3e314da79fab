(** * Cores, and the peeling step of docs/peeling.md

    A core gives a vector of K units for each probe of side A and each probe of side B. A subtree
    of a circuit is a core, whose probes are the sides' assignments. So is the rest of the circuit,
    as the output is linear in the subtree's units: [sep_of_subtree] shows this. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Circuits TableRank SeparationRank.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import GRing.Theory.
Local Open Scope ring_scope.

Section Cores.

Variable F : fieldType.
Implicit Types (I J X Y : finType) (K L : nat).

(** A vector of K units, for each of side A's probes and each of side B's. *)
Record core K : Type :=
  Core { probes_A : finType; probes_B : finType; vector :> probes_A -> probes_B -> 'I_K -> F }.

(** The rank of the whole circuit that is made of the core [T] and of [rest]. *)
Definition whole_rank K (T rest : core K) : nat :=
  rank_of (fun (a : probes_A T * probes_A rest) (b : probes_B T * probes_B rest) =>
             \sum_k T a.1 b.1 k * rest a.2 b.2 k).

(** Putting [S] in the place of [T] cannot raise the rank, whatever the rest of the circuit is. *)
Definition within K (S T : core K) : Prop :=
  forall rest, (whole_rank S rest <= whole_rank T rest)%N.

(** The rank with [T] is at least the sum of the ranks with each block in its place. *)
Definition contains K J (T : core K) (block : J -> core K) : Prop :=
  forall rest, (\sum_j whole_rank (block j) rest <= whole_rank T rest)%N.

(** The rank with [T] is at least n times the rank with [S] in its place. *)
Definition copies_in K (n : nat) (S T : core K) : Prop :=
  forall rest, (n * whole_rank S rest <= whole_rank T rest)%N.

(** The same core with the sides exchanged. *)
Definition flip K (T : core K) : core K := Core (fun b a => T a b).

(** Side A chooses one of the vectors [W i], and side B has no say. *)
Definition chosen K I (W : I -> 'I_K -> F) : core K := Core (fun i (_ : unit) => W i).

Definition fixed K (v : 'I_K -> F) : core K := chosen (fun _ : unit => v).

Definition hadamard K (S T : core K) : core K :=
  Core (fun (a : probes_A S * probes_A T) (b : probes_B S * probes_B T) k =>
          S a.1 b.1 k * T a.2 b.2 k).

(** Each vector of [T], multiplied by the matrix [M]. *)
Definition through K L (M : 'M[F]_(L, K)) (T : core K) : core L :=
  Core (fun a b l => \sum_k M l k * T a b k).

(** New probes for each side: linear mixtures of its old ones, with the weights [P] and [Q]. *)
Definition mixture K I J (T : core K) (P : I -> probes_A T -> F) (Q : J -> probes_B T -> F) :=
  Core (fun i j k => \sum_a P i a * (\sum_b Q j b * T a b k)).

(** ** Mixing *)

Lemma within_trans K (T S U : core K) : within S T -> within T U -> within S U.
Proof. by move=> first second rest; apply: leq_trans (first rest) (second rest). Qed.

Lemma within_subtable K (S T : core K) p q :
  (forall a b k, S a b k = T (p a) (q b) k) -> within S T.
Proof.
move=> S_is rest.
apply: (rank_of_subtable (p := fun a => (p a.1, a.2)) (q := fun b => (q b.1, b.2))) => a b.
by apply: eq_bigr => k _; rewrite S_is.
Qed.

Lemma whole_rank_flip K (T rest : core K) : whole_rank (flip T) rest = whole_rank T (flip rest).
Proof. exact: rank_of_transpose. Qed.

Lemma within_flip K (S T : core K) : within S T -> within (flip S) (flip T).
Proof. by move=> inside rest; rewrite !whole_rank_flip. Qed.

Lemma flipK K : involutive (@flip K).
Proof. by case. Qed.

Lemma within_mixed_by_A K I X Y (S : I -> Y -> 'I_K -> F) (T : X -> Y -> 'I_K -> F) :
  (forall i, exists c, forall b k, S i b k = \sum_a c a * T a b k) -> within (Core S) (Core T).
Proof.
move=> mixed rest; apply: rank_of_span => -[i e] /=; have [c S_is] := mixed i.
apply: (span_trans (g := fun a (b : Y * probes_B rest) => \sum_k T a b.1 k * rest e b.2 k)).
  exists c => b; under [RHS]eq_bigr do rewrite mulr_sumr.
  rewrite exchange_big; apply: eq_bigr => k _ /=.
  by rewrite S_is mulr_suml; apply: eq_bigr => a _; rewrite mulrA.
by move=> a; apply: (span_member (i := (a, e))).
Qed.

Lemma within_chosen K I J (W : I -> 'I_K -> F) (W' : J -> 'I_K -> F) :
  (forall i, in_span W' (W i)) -> within (chosen W) (chosen W').
Proof. by move=> inside; apply: within_mixed_by_A => i; have [c W_is] := inside i; exists c. Qed.

(** When each side mixes its own probes, the rank of the whole cannot rise. *)
Theorem mixing_step K I J (T rest : core K) (P : I -> probes_A T -> F) (Q : J -> probes_B T -> F) :
  (whole_rank (mixture P Q) rest <= whole_rank T rest)%N.
Proof.
move: rest; apply: (@within_trans _ (Core (fun a j k => \sum_b Q j b * T a b k))).
  by apply: within_mixed_by_A => i; exists (P i).
rewrite -[X in within _ X]flipK.
by apply: (@within_flip _ (Core (fun j a k => _))); apply: within_mixed_by_A => j; exists (Q j).
Qed.

(** ** Blocks *)

(** Both sides name a block, and the vector is 0 unless they agree. *)
Definition diagonal K J X Y (block : J -> X -> Y -> 'I_K -> F) : core K :=
  Core (fun (a : J * X) (b : J * Y) k => (a.1 == b.1)%:R * block a.1 a.2 b.2 k).

Lemma whole_rank_diagonal K J X Y (block : J -> X -> Y -> 'I_K -> F) rest :
  whole_rank (diagonal block) rest = (\sum_j whole_rank (Core (block j)) rest)%N.
Proof.
rewrite /whole_rank /= -rank_of_blocks; apply/eqP; rewrite eqn_leq; apply/andP; split.
- apply: (rank_of_subtable (p := fun a => (a.1.1, (a.1.2, a.2)))
                           (q := fun b => (b.1.1, (b.1.2, b.2)))) => a b /=.
  by rewrite mulr_sumr; apply: eq_bigr => k _; rewrite mulrA.
- apply: (rank_of_subtable (p := fun a => (a.1, a.2.1, a.2.2))
                           (q := fun b => (b.1, b.2.1, b.2.2))) => a b /=.
  by rewrite mulr_sumr; apply: eq_bigr => k _; rewrite mulrA.
Qed.

Lemma whole_rank_hadamard K (S T rest : core K) :
  whole_rank (hadamard S T) rest = whole_rank S (hadamard T rest).
Proof.
apply/eqP; rewrite eqn_leq; apply/andP; split.
- apply: (rank_of_subtable (p := fun a => (a.1.1, (a.1.2, a.2)))
                           (q := fun b => (b.1.1, (b.1.2, b.2)))) => a b /=.
  by apply: eq_bigr => k _; rewrite mulrA.
- apply: (rank_of_subtable (p := fun a => (a.1, a.2.1, a.2.2))
                           (q := fun b => (b.1, b.2.1, b.2.2))) => a b /=.
  by apply: eq_bigr => k _; rewrite mulrA.
Qed.

Lemma within_swap K (S T : core K) : within (hadamard S T) (hadamard T S).
Proof.
apply: (@within_subtable _ (hadamard S T) (hadamard T S) (fun a => (a.2, a.1))
  (fun b => (b.2, b.1))).
by move=> a b k; apply: mulrC.
Qed.

Lemma whole_rank_swap K (S T rest : core K) :
  whole_rank (hadamard S T) rest = whole_rank (hadamard T S) rest.
Proof. by apply/eqP; rewrite eqn_leq !within_swap. Qed.

Lemma whole_rank_through K L (M : 'M_(L, K)) T rest :
  whole_rank (through M T) rest = whole_rank T (through M^T rest).
Proof.
apply: eq_rank_of => a b /=; under eq_bigr do rewrite mulr_suml.
rewrite exchange_big; apply: eq_bigr => k _ /=; rewrite mulr_sumr; apply: eq_bigr => l _.
by rewrite mxE mulrCA mulrA.
Qed.

Lemma within_hadamard K (S S' T T' : core K) :
  within S' S -> within T' T -> within (hadamard S' T') (hadamard S T).
Proof.
move=> in_S in_T rest; rewrite whole_rank_hadamard (leq_trans (in_S _)) //.
by rewrite -whole_rank_hadamard !(whole_rank_swap S) !whole_rank_hadamard.
Qed.

Lemma within_through K L (M : 'M_(L, K)) S T : within S T -> within (through M S) (through M T).
Proof. by move=> inside rest; rewrite !whole_rank_through. Qed.

Lemma contains_hadamard K I J (S T : core K) (f : I -> core K) (g : J -> core K) :
  contains S f -> contains T g -> contains (hadamard S T) (fun p => hadamard (f p.1) (g p.2)).
Proof.
move=> in_S in_T rest; rewrite whole_rank_hadamard; apply: leq_trans (in_S _).
rewrite -(pair_bigA _ (fun i j => whole_rank (hadamard (f i) (g j)) rest));
  apply: leq_sum => i _ /=.
rewrite -whole_rank_hadamard whole_rank_swap whole_rank_hadamard; apply: leq_trans (in_T _).
by apply: leq_sum => j _; rewrite whole_rank_swap whole_rank_hadamard.
Qed.

Lemma contains_through K L J (M : 'M_(L, K)) T (f : J -> core K) :
  contains T f -> contains (through M T) (fun j => through M (f j)).
Proof.
by move=> inside rest; under eq_bigr do rewrite whole_rank_through; rewrite whole_rank_through.
Qed.

Lemma contains_smaller K J T (f g : J -> core K) :
  contains T f -> (forall j, within (g j) (f j)) -> contains T g.
Proof.
by move=> inside smaller rest; apply/(leq_trans _ (inside _))/leq_sum => j _; apply: smaller.
Qed.

Lemma contains_larger K J S T (f : J -> core K) : contains S f -> within S T -> contains T f.
Proof. by move=> inside larger rest; apply: leq_trans (inside rest) (larger rest). Qed.

Lemma one_copy K (T : core K) : copies_in 1 T T.
Proof. by move=> rest; rewrite mul1n. Qed.

Lemma copies_smaller K n (S' S T : core K) : copies_in n S T -> within S' S -> copies_in n S' T.
Proof. by move=> copies smaller rest; rewrite (leq_trans _ (copies rest)) ?leq_mul. Qed.

(** With one unit and nothing above it, the whole is the core itself. *)
Lemma whole_rank_at_root (T : core 1) :
  whole_rank T (fixed (fun=> 1)) = rank_of (fun a b => T a b ord0).
Proof.
apply/eqP; rewrite eqn_leq; apply/andP; split.
- by apply: (rank_of_subtable (p := fst) (q := fst)) => a b; rewrite big_ord1 mulr1.
- by apply: (rank_of_subtable (p := pair^~ tt) (q := pair^~ tt)) => a b; rewrite big_ord1 mulr1.
Qed.

(** ** Peeling *)

(** The dimension k of the span of a core's vectors. *)
Definition span_dimension K (T : core K) : nat :=
  rank_of (fun (p : probes_A T * probes_B T) => T p.1 p.2).

(** The rank of a core as a matrix with a row for each of A's probes. *)
Definition rank_by_A K (T : core K) : nat :=
  rank_of (fun a (p : probes_B T * 'I_K) => T a p.1 p.2).

(** At that rank, A can choose any vector of the span for one of B's probes, and 0 for
    the others. *)
Lemma free_choice_by_A K (T : core K) :
  (#|probes_B T| * span_dimension T <= rank_by_A T)%N ->
  forall target a b, exists c : probes_A T -> F,
    forall probe k, (target == probe)%:R * T a b k = \sum_a' c a' * T a' probe k.
Proof.
case: T => X Y T /= full target a b; pose W (p : X * Y) := T p.1 p.2.
pose free (i : Y * (X * Y)) (q : Y * 'I_K) := (i.1 == q.1)%:R * W i.2 q.2.
have T_in_free a' : in_span free (fun q => T a' q.1 q.2).
  apply: (span_trans (g := fun b' => free (b', (a', b')))) => [|b']; last exact: span_member.
  exists (fun=> 1) => q; under eq_bigr do rewrite mul1r /free /= eq_sym.
  by rewrite (sum_of_one q.1 (fun b' => W (a', b') q.2)).
have [|c free_is] := span_of_equal_rank T_in_free _ (target, (a, b)).
  by rewrite (rank_of_blocks (fun=> W)) sum_nat_const.
by exists c => probe k; apply: (free_is (probe, k)).
Qed.

Lemma peeled_span K (T : core K) (probe : probes_B T) :
  rank_by_A T = (#|probes_B T| * span_dimension T)%N -> rank_of (T^~ probe) = span_dimension T.
Proof.
move=> /esym/eq_leq/free_choice_by_A free; apply/eqP; rewrite eqn_leq.
rewrite (rank_of_subtable (g := fun p => T p.1 p.2) (p := fun a => (a, probe)) (q := id)) //=.
apply: rank_of_span => -[a b]; have [c c_is] := free probe a b.
by exists c => k; rewrite -c_is eqxx mul1r.
Qed.

Lemma peeled_rank K (T : core K) (probe : probes_B T) rest :
  (#|probes_B T| * span_dimension T <= rank_by_A T)%N ->
  whole_rank T rest = (#|probes_B T| * whole_rank (chosen (T^~ probe)) rest)%N.
Proof.
move/free_choice_by_A; case: T probe => X Y T /= probe free.
rewrite -sum_nat_const -(whole_rank_diagonal (fun (_ : Y) a (_ : unit) => T a probe)).
set copies := diagonal _; pose any := Core (fun (i : Y * X) b k => (i.1 == b)%:R * T i.2 probe k).
apply/eqP; rewrite eqn_leq; apply/andP; split; move: rest; apply: (@within_trans _ any).
- apply: within_mixed_by_A => a; have [c T_is] := fin_all_exists (free probe a).
  exists (fun i => c i.1 i.2) => b k; under eq_bigr do rewrite mulrCA mulrA eq_sym.
  transitivity (\sum_a' c b a' * T a' probe k); first by rewrite -T_is eqxx mul1r.
  rewrite -(sum_of_block b (c b) (fun i => T i.2 probe k)); apply: eq_bigr => i _.
  by case: eqP => [->|]; rewrite ?mul0r.
- exact: (@within_subtable _ any copies id (fun b => (b, tt))).
- exact: (@within_subtable _ copies any id fst).
- by apply: within_mixed_by_A => i; apply: free.
Qed.

(** Let B have b probes. If the core has rank b k as a matrix with a row for each of A's probes,
    then it is b copies of the core that A alone reads, with B held at any one probe. That is, the
    rank of the whole is b times the rank with that core, whatever the rest of the circuit is. *)
Theorem peeling_step K (T : core K) (probe : probes_B T) :
  rank_by_A T = (#|probes_B T| * span_dimension T)%N ->
  forall rest, whole_rank T rest = (#|probes_B T| * whole_rank (chosen (T^~ probe)) rest)%N.
Proof. by move=> full rest; apply: peeled_rank; rewrite full. Qed.

(** ** The cores of a circuit *)

Variables (V D : finType) (A : {set V}).

(** The core of the units [g k], in which each side's probes are its assignments. *)
Definition core_of K (g : 'I_K -> assignment V D -> F) : core K :=
  Core (fun x y k => g k (splice A x y)).

Lemma splice_twice U (x x' y y' : assignment V D) :
  splice A (splice U x x') (splice U y y') = splice U (splice A x y) (splice A x' y').
Proof. by apply/ffunP => i; rewrite !ffunE; case: ifP; case: ifP. Qed.

Lemma core_of_product K U (g h : 'I_K -> assignment V D -> F) :
  (forall k, reads U (g k)) -> (forall k, reads (~: U) (h k)) ->
  within (hadamard (core_of g) (core_of h)) (core_of (fun k x => g k x * h k x)).
Proof.
move=> g_reads h_reads; pose both (p : assignment V D * _) := splice U p.1 p.2.
apply: (@within_subtable _ (hadamard (core_of g) (core_of h)) (core_of _) both both) => a b k /=.
by rewrite splice_twice (reads_left _ _ (g_reads k)) (reads_right _ _ (h_reads k)).
Qed.

(** If a subtree reads the variables [U], and the rest of the circuit reads the others, then
    [whole_rank] is the circuit's separation rank. *)
Theorem sep_of_subtree K U (g rest : 'I_K -> assignment V D -> F) :
  (forall k, reads U (g k)) -> (forall k, reads (~: U) (rest k)) ->
  sep (fun x => \sum_k g k x * rest k x) A = whole_rank (core_of g) (core_of rest).
Proof.
move=> g_reads rest_reads; rewrite sep_splice; apply/eqP; rewrite eqn_leq; apply/andP; split.
  exact: (rank_of_subtable (p := fun x => (x, x)) (q := fun y => (y, y))).
pose both (p : assignment V D * _) := splice U p.1 p.2.
apply: (rank_of_subtable (p := both) (q := both)) => a b; apply: eq_bigr => k _ /=.
by rewrite splice_twice (reads_left _ _ (g_reads k)) (reads_right _ _ (rest_reads k)).
Qed.

End Cores.

(** ** Examples: one unit, which is 1 if the sides' bits are equal *)

Definition agreement : core [fieldType of rat] 1 := Core (fun (a b : bool) _ => (a == b)%:R).

Example mixing_step_example rest :
  let add_both (_ : unit) (_ : bool) := 1 in
  (whole_rank (@mixture _ _ _ _ agreement add_both add_both) rest <= whole_rank agreement rest)%N.
Proof. exact: mixing_step. Qed.

Example peeling_step_example rest :
  whole_rank agreement rest = (2 * whole_rank (chosen (agreement^~ true)) rest)%N.
Proof.
rewrite (@peeling_step _ _ agreement true) card_bool //.
have -> : span_dimension agreement = 1%N.
  apply/eqP; rewrite eqn_leq {1}/span_dimension -rank_of_transpose.
  rewrite (leq_trans (rank_of_le_rows _)) ?card_ord //=.
  by apply/rank_of_gt0; exists (true, true), ord0.
apply/eqP; rewrite eqn_leq (leq_trans (rank_of_le_rows _)) ?card_bool //= muln1 -{1}card_bool.
rewrite -(@rank_of_identity [fieldType of rat] _ (fun a b : bool => (a == b)%:R)) //.
exact: (rank_of_subtable (p := id) (q := fun b => (b, ord0))).
Qed.

(** The product of two bits. The first is the subtree, and the second is the rest. *)
Example sep_of_subtree_example A :
  let bit i (_ : 'I_1) (x : assignment bool bool) : rat := (x i)%:R in
  sep (fun x => \sum_k bit true k x * bit false k x) A
  = whole_rank (core_of A (bit true)) (core_of A (bit false)).
Proof.
by apply: (sep_of_subtree A (U := [set true])) => k x y same; rewrite same // !inE.
Qed.
