(** * The upper bound of docs/peeling.md: a cut of a tree of matrices

    Each node has two spaces of vectors, each given by the rows of a matrix. [inside] holds every
    vector that its subtree can give. [outside] holds every linear function that the rest of the
    tree can apply to it. The rank of their pairing is the least capacity of the edge above it. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Circuits TableRank SeparationRank SideRank.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import GRing.Theory.
Local Open Scope ring_scope.

(** What a subtree's root is joined to, after the cut. *)
Inductive reach : Type :=
  | OnlySide (is_A : bool)  (* leaves of at most that side *)
  | SplitProduct.           (* nothing, as it is a product that is split and not yet paid for *)

Section TreeCuts.

Variables (F : fieldType) (V D : finType) (A : {set V}).
Notation units K := ('I_K -> assignment V D -> F).
Implicit Types (K L n : nat) (is_A : bool) (x : assignment V D).

(** ** What each way of cutting does to the ranks *)

Definition bounded K (g : units K) (joined : reach) n : Prop :=
  if joined is OnlySide is_A then (side_rank (if is_A then ~: A else A) g <= n)%N
  else forall k, (sep (g k) A <= n)%N.

Lemma bounded_leaf K i (W : 'I_K -> D -> F) : bounded (fun k x => W k (x i)) (OnlySide (i \in A)) 1.
Proof.
by apply: side_rank_outside => k x y -> //; case side: (i \in A); rewrite !inE side.
Qed.

Lemma bounded_span K L (g : units K) (h : units L) is_A n :
  bounded g (OnlySide is_A) n -> (forall l, in_span g (h l)) -> bounded h (OnlySide is_A) n.
Proof. by move=> small inside; apply: leq_trans (side_rank_span _ inside) small. Qed.

Lemma bounded_by_unit K (g : units K) joined n : bounded g joined n -> bounded g SplitProduct n.
Proof.
case: joined => // is_A small k; apply: leq_trans small.
by case: is_A; [rewrite -sep_complement|]; apply/sep_le_side_rank/span_member.
Qed.

Lemma bounded_product K (g h : units K) joined n n' :
  bounded g joined n -> bounded h joined n' -> bounded (fun k x => g k x * h k x) joined (n * n').
Proof.
case: joined => [is_A|] first second.
  apply: leq_trans (leq_mul first second); apply: leq_trans (side_rank_products _ _ _).
  by apply: side_rank_span => k; apply: (span_member (i := (k, k))).
move=> k; apply: leq_trans (leq_mul (first k) (second k)); apply: leq_trans (rank_of_products _ _).
exact: (rank_of_subtable (p := fun a => (a, a)) (q := id)).
Qed.

Lemma side_rank_le_sum K (g : units K) B n :
  (forall k, sep (g k) B <= n)%N -> (side_rank B g <= K * n)%N.
Proof.
move=> small.
have /fin_all_exists [phi /fin_all_exists [alpha terms]] k : sum_of_products B n (g k).
  by apply/(definition_2 _ _).1.
rewrite -[X in (_ <= X * _)%N]card_ord -[n]card_ord -card_prod.
apply: (side_rank_le (phi := fun p => phi p.1 p.2) (subxx _)) => [p|k]; first by case: (terms p.1).
have [_ only g_is] := terms k; exists (fun p x => (k == p.1)%:R * alpha k p.2 x) => [p|x].
  exact: reads_mul.
under eq_bigr do rewrite mulrC.
by rewrite (sum_of_block k (alpha k ^~ x)) g_is; apply: eq_bigr => i _; rewrite mulrC.
Qed.

Lemma bounded_split K (g : units K) is_A n :
  bounded g SplitProduct n -> bounded g (OnlySide is_A) (K * n).
Proof. by move=> small; apply: side_rank_le_sum => k; case: is_A; rewrite ?sep_complement. Qed.

Lemma bounded_edge K (g : units K) is_A is_A' n :
  bounded g (OnlySide is_A) n -> bounded g (OnlySide is_A') (rank_of g * n).
Proof.
have same B : (side_rank B g <= n)%N -> (side_rank B g <= rank_of g * n)%N.
  have [zero _|nonzero small] := posnP (rank_of g); last by rewrite (leq_trans small) ?leq_pmull.
  by rewrite leqNgt zero side_rank_gt0 zero.
case: is_A; case: is_A' => //= small; try exact: same.
all: by rewrite (leq_trans (side_rank_switch _ _)) ?setCK ?leq_mul.
Qed.

(** ** Cuts *)

Definition entrywise K (u v : 'rV[F]_K) : 'rV_K := \row_k (u 0 k * v 0 k).

(** The rows of [Z] span the entrywise products of the two spaces, or more. *)
Definition holds_products K (X Y Z : 'M[F]_K) : Prop :=
  forall u v, (u <= X)%MS -> (v <= Y)%MS -> (entrywise u v <= Z)%MS.

(** [cut A g inside outside joined n]: by the rules of docs/peeling.md, the subtree with the units
    [g k] is cut at a cost of n. The rows of [inside] span all that the subtree can give, and those
    of [outside] all that the rest of the tree can apply to it. *)
Inductive cut : forall K, units K -> 'M[F]_K -> 'M[F]_K -> reach -> nat -> Prop :=
  | CutLeaf K i (W : 'I_K -> D -> F) inside outside :
      (forall value, \row_k W k value <= inside)%MS ->
      cut (fun k x => W k (x i)) inside outside (OnlySide (i \in A)) 1
  | CutMatrix K L (M : 'M[F]_(L, K)) g inside outside inside' outside' is_A n :
      cut g inside outside (OnlySide is_A) n ->
      (inside *m M^T <= inside')%MS -> (outside' *m M <= outside)%MS ->
      cut (fun l x => \sum_k M l k * g k x) inside' outside' (OnlySide is_A) n
  | CutProduct K (g h : units K) in_g out_g in_h out_h inside outside joined n n' :
      cut g in_g out_g joined n -> cut h in_h out_h joined n' ->
      holds_products in_g in_h inside ->
      holds_products outside in_h out_g -> holds_products outside in_g out_h ->
      cut (fun k x => g k x * h k x) inside outside joined (n * n')
  | CutEdge K (g : units K) inside outside is_A is_A' n capacity :
      cut g inside outside (OnlySide is_A) n -> (\rank (inside *m outside^T) <= capacity)%N ->
      cut g inside outside (OnlySide is_A') (capacity * n)
  | UnderSplit K (g : units K) inside outside joined n :
      cut g inside outside joined n -> cut g inside outside SplitProduct n
  | PaySplit K (g : units K) inside outside is_A n :
      cut g inside outside SplitProduct n -> cut g inside outside (OnlySide is_A) (K * n).

Definition vector_at K (g : units K) x : 'rV_K := \row_k g k x.

Lemma vector_through K L (M : 'M[F]_(L, K)) (g : units K) x :
  vector_at (fun l x => \sum_k M l k * g k x) x = vector_at g x *m M^T.
Proof. by apply/rowP => l; rewrite !mxE; apply: eq_bigr => k _; rewrite !mxE mulrC. Qed.

Lemma vector_of_product K (g h : units K) x :
  vector_at (fun k x => g k x * h k x) x = entrywise (vector_at g x) (vector_at h x).
Proof. by apply/rowP => k; rewrite !mxE. Qed.

Lemma entrywiseC K : commutative (@entrywise K).
Proof. by move=> u v; apply/rowP => k; rewrite !mxE mulrC. Qed.

Lemma replace_factor K (outside in_h out_g : 'M[F]_K) u u' v :
  holds_products outside in_h out_g -> (v <= in_h)%MS -> u' *m out_g^T = u *m out_g^T ->
  entrywise u' v *m outside^T = entrywise u v *m outside^T.
Proof.
move=> holds inside same; apply/rowP => j.
have /submxP [c c_is] := holds _ _ (row_sub j outside) inside.
suff pairing z : (entrywise z v *m outside^T) 0 j = (z *m out_g^T *m c^T) 0 0.
  by rewrite !pairing same.
by rewrite -mulmxA -trmx_mul -c_is !mxE; apply: eq_bigr => k _; rewrite !mxE mulrAC mulrA.
Qed.

(** A projection at each cut edge gives other units, which the rest cannot tell from the true
    ones, and whose ranks are bounded by the cost. *)
Lemma cut_sound K (g : units K) inside outside joined n :
  cut g inside outside joined n ->
  exists2 g' : units K, bounded g' joined n
    & forall x, [/\ (vector_at g x <= inside)%MS, (vector_at g' x <= inside)%MS
                  & vector_at g' x *m outside^T = vector_at g x *m outside^T].
Proof.
elim=> {K g inside outside joined n}.
- move=> K i W inside outside spans; exists (fun k x => W k (x i)); first exact: bounded_leaf.
  by move=> x; split=> //; apply: spans.
- move=> K L M g inside outside inside' outside' is_A n _ [g' small same] up /submxP [C down].
  exists (fun l x => \sum_k M l k * g' k x); first by apply: bounded_span small _ => l;
    exists (M l).
  move=> x; have [g_in g'_in seen] := same x; rewrite !vector_through.
  by rewrite !(submx_trans (submxMr _ _) up) // -!mulmxA -trmx_mul down trmx_mul !mulmxA seen.
- move=> K g h in_g out_g in_h out_h inside outside joined n n' _ [g' small_g same_g].
  move=> _ [h' small_h same_h] up down_g down_h.
  exists (fun k x => g' k x * h' k x) => [|x]; first exact: bounded_product.
  have [g_in g'_in seen_g] := same_g x; have [h_in h'_in seen_h] := same_h x.
  rewrite !vector_of_product !up // (replace_factor down_g h'_in seen_g).
  by rewrite !(entrywiseC (vector_at g x)) (replace_factor down_h g_in seen_h).
- move=> K g inside outside is_A is_A' n capacity _ [g' small same] enough.
  pose projection := outside^T *m pinvmx (inside *m outside^T) *m inside.
  pose g'' l x := \sum_k projection^T l k * g' k x.
  have g''_is x :
    vector_at g'' x = vector_at g' x *m outside^T *m pinvmx (inside *m outside^T) *m inside.
    by rewrite vector_through trmxK !mulmxA.
  exists g'' => [|x]; last first.
    have [g_in g'_in seen] := same x; rewrite g''_is submxMl; split=> //.
    by rewrite -mulmxA mulmxKpV // submxMr.
  have /(bounded_edge is_A') : bounded g'' (OnlySide is_A) n.
    by apply: bounded_span small _ => l; exists (projection^T l).
  move/leq_trans; apply; rewrite leq_mul // (leq_trans _ enough) // -rank_of_transpose.
  pose pairing := inside *m outside^T.
  apply: leq_trans (mxrankM_maxl pairing (pinvmx pairing *m inside)); rewrite -rank_of_matrix.
  apply: rank_of_span => x; have [_ /submxP [c g'_is] _] := same x; exists (c 0) => l.
  have /rowP/(_ l) : vector_at g'' x = c *m (pairing *m (pinvmx pairing *m inside)).
    by rewrite g''_is g'_is !mulmxA.
  by rewrite [LHS]mxE [RHS]mxE.
- by move=> K g inside outside joined n _ [g' /bounded_by_unit]; exists g'.
- by move=> K g inside outside is_A n _ [g' /(bounded_split is_A)]; exists g'.
Qed.

(** The cost of any cut, by edges and by split products, bounds the rank of the root's one unit. *)
Theorem peeling_upper_bound (g : units 1) inside joined n :
  cut g inside 1%:M joined n -> (sep (g ord0) A <= n)%N.
Proof.
case/cut_sound=> g' /bounded_by_unit/(_ ord0) + same; rewrite (@eq_sep _ _ _ _ (g ord0)) // => x.
by have [_ _] := same x; rewrite trmx1 !mulmx1 => /rowP/(_ ord0); rewrite !mxE.
Qed.

End TreeCuts.

(** A sum over K units of a product of four leaves has rank at most K, whatever the leaves and the
    cut are: the product is split, and paid for once. *)
Example peeling_upper_bound_example (V D : finType) (A : {set V}) K (W : V -> 'I_K -> D -> rat)
    (M : 'M[rat]_(1, K)) (a b c d : V) :
  let output (x : assignment V D) :=
    \sum_k M ord0 k * (W a k (x a) * W b k (x b) * (W c k (x c) * W d k (x d))) in
  is_true (sep output A <= K)%N.
Proof.
move=> output; have any : holds_products (1%:M : 'M[rat]_K) 1%:M 1%:M by move=> *; apply: submx1.
have leaf i := UnderSplit (CutLeaf A i (W := W i) 1%:M (fun _ => submx1 _)).
have two i j := CutProduct (leaf i) (leaf j) any any any.
have := PaySplit true (CutProduct (two a b) (two c d) any any any); rewrite !muln1.
by move=> paid; apply: (peeling_upper_bound (CutMatrix (M := M) paid (submx1 _) (submx1 _))).
Qed.
