(** * The exact rank of a tree of positive matrices of full rank

    Here the two bounds of docs/peeling.md meet. A product of products is one node of many children.
    Going up as Fitch does, a node takes the sides that all its children share. If they share none,
    it multiplies the rank by its number of units, and takes both sides. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Circuits TableRank SeparationRank Cores KnownBlocks BlockStates.
From Circuitcheck Require Import PeelingRule TreeCuts.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.

Section Parsimony.

Variables (F : realFieldType) (V D : finType) (A : {set V}).

(** A tree of matrices whose root has so many units. *)
Inductive tree : nat -> Type :=
  | Emit K (variable : V) (W : 'I_K -> D -> F) : tree K
  | Transform K L (M : 'M[F]_(L, K)) (child : tree K) : tree L
  | Multiply K (l r : tree K) : tree K.

(** The value of each of the root's units, at an assignment. *)
Fixpoint tree_output K (t : tree K) : 'I_K -> assignment V D -> F :=
  match t with
  | Emit _ i W => fun k x => W k (x i)
  | Transform _ _ M child => fun l x => (\sum_k M l k * tree_output child k x)%R
  | Multiply _ l r => fun k x => (tree_output l k x * tree_output r k x)%R
  end.

Fixpoint tree_scope K (t : tree K) : {set V} :=
  match t with
  | Emit _ i _ => [set i]
  | Transform _ _ _ child => tree_scope child
  | Multiply _ l r => tree_scope l :|: tree_scope r
  end.

(** Each leaf and each matrix has independent rows, each matrix is positive and has a column, and
    no variable is read twice. *)
Fixpoint regular K (t : tree K) : Prop :=
  match t with
  | Emit K _ W => rank_of W = K
  | Transform K L M child => [/\ \rank M = L, forall l k, (0 < M l k)%R, 0 < K & regular child]
  | Multiply _ l r => [/\ [disjoint tree_scope l & tree_scope r], regular l & regular r]
  end.

(** Whether the root takes side A (for [true]) or side B (for [false]). *)
Fixpoint takes K (t : tree K) (is_A : bool) : bool :=
  match t with
  | Emit _ i _ => (i \in A) == is_A
  | Transform _ _ _ child => takes child is_A || ~~ takes child (~~ is_A)
  | Multiply _ l r => takes l is_A && takes r is_A
  end.

(** The product of the numbers of units at the nodes whose children share no side. With K units at
    every node, this is K to the power of Fitch's count. *)
Fixpoint fitch_product K (t : tree K) : nat :=
  match t with
  | Emit _ _ _ => 1
  | Transform K _ _ child =>
      fitch_product child * (if takes child true || takes child false then 1 else K)
  | Multiply _ l r => fitch_product l * fitch_product r
  end.

Lemma fitch_upper K (t : tree K) :
  bounded A (tree_output t) SplitProduct (fitch_product t) /\
  forall is_A, takes t is_A -> bounded A (tree_output t) (OnlySide is_A) (fitch_product t).
Proof.
elim: t => {K} [K i W|K L M t [by_unit by_side]|K l [unit_l side_l] r [unit_r side_r]].
- by split=> [|_ /eqP <-]; [apply: bounded_by_unit (bounded_leaf _ _ _) | apply: bounded_leaf].
- have sides is_A : takes (Transform M t) is_A ->
      bounded A (tree_output (Transform M t)) (OnlySide is_A) (fitch_product (Transform M t)).
    move=> taken; apply: (@bounded_span _ _ _ _ _ _ (tree_output t)) => [|l]; last by exists (M l).
    have := bounded_split is_A by_unit; rewrite [fitch_product (Transform _ _)]/= mulnC.
    by case: is_A taken (by_side is_A) => /=; case: (takes t true); case: (takes t false);
      rewrite ?muln1; auto.
  split=> //; apply: bounded_by_unit (sides (takes t true) _) => /=.
  by case taken: (takes t true); rewrite /= taken ?orbT.
- split=> [|is_A /andP [/side_l ? /side_r ?]]; exact: bounded_product.
Qed.

(** The state of the rule that goes with the sides that a node takes. No core is needed, so
    any prime will do. *)
Definition fits K (takes_A takes_B : bool) (x : state 2 K) : Prop :=
  match takes_A, takes_B with
  | true, true => x = Settled 2 (fun=> 1) 1 false
  | true, false => x = Known SideA K
  | false, true => x = Known SideB K
  | false, false => x = Known BothSides K
  end.

Lemma fitch_lower K (t : tree K) :
  regular t ->
  exists2 x, fits (takes t true) (takes t false) x
    & pass A (tree_scope t) (tree_output t) (fitch_product t) x.
Proof.
elim: t => {K} [K i W /= full|K L M t IH /= [full positive some_unit /IH [x]]
               |K l IHl r IHr /= [apart /IHl [x + on_l] /IHr [y + on_r]]].
- exists (Known (side_of (i \in A)) K); first by case: (i \in A).
  by apply/PassLeaf/Input; rewrite full.
- have unsigned : sign_fits false M by move=> _ l k; apply: ltW.
  have one_side is_A : map_step (p := 2) M (Known (side_of is_A) K) 1 (Known (side_of is_A) L).
    by have := MapKnown 2 is_A K (eq_leq (esym full)); rewrite addKn.
  case: (takes t true); case: (takes t false) => /= -> below; eexists=> //.
  + apply: PassMatrix below (MapSettledDense 2 _ _ (best := Ordinal some_unit) unsigned _) => l.
    by rewrite /sure_term gt_eqF.
  + exact: PassMatrix below (one_side true).
  + exact: PassMatrix below (one_side false).
  + have := PassMatrix below (MapKnownToBoth 2 K unsigned); rewrite muln1 (maxn_idPl some_unit).
    move/PassChange; apply; apply: CountBlocks => l.
    by rewrite /zeros_in_row eq_card0 ?subn0 // => k; rewrite inE gt_eqF.
- have joined z : join_step x y 1 z -> pass A (tree_scope l :|: tree_scope r)
      (fun k x => tree_output l k x * tree_output r k x)%R (fitch_product l * fitch_product r) z.
    by move/(PassProduct on_l on_r apart); rewrite muln1.
  have both s s' : @join_step 2 K (Known s K) (Known s' K) 1 (Known (joint_side s s') K).
    by have := JoinKnown 2 K s s' K K; rewrite addnK.
  have one s : @join_step 2 K (Known s K) (Settled 2 (fun=> 1) 1 false) 1 (Known s K).
    by have := @JoinKnownSettled 2 K s K (fun=> 1) 1 false; rewrite sum1_card card_ord divn1 addnK.
  have none := @JoinSettled 2 K (fun=> 1) (fun=> 1) 1 1 false false.
  case: (takes l true); case: (takes l false); case: (takes r true);
    case: (takes r false) => /= x_is y_is;
    eexists=> //; apply: joined; rewrite x_is y_is;
    by [apply: none | apply: one | apply/JoinSwapped/one | apply: both].
Qed.

(** Under a root of positive weights, the rank across any cut is exactly Fitch's product. *)
Theorem parsimony_rank K (weights : 'M[F]_(1, K)) (child : tree K) :
  let t := Transform weights child in
  regular t -> sep (tree_output t ord0) A = fitch_product t.
Proof.
move=> t /fitch_lower [x x_fits /peeling_lower_bound lower].
apply/eqP; rewrite eqn_leq (fitch_upper t).1 (leq_trans _ lower) // leq_pmulr //.
by case: (takes t true) (takes t false) x_fits => [] [] ->.
Qed.

End Parsimony.

(** A star of four leaves, two on each side, has rank 2 with 2 units, and not 4. *)
Example parsimony_rank_example :
  let leaf (i : bool * bool) := Emit i (fun k j : 'I_2 => (k == j)%:R%R : rat) in
  let pair side := Multiply (leaf (side, true)) (leaf (side, false)) in
  let star := Transform (const_mx 1%R : 'M_(1, 2)) (Multiply (pair true) (pair false)) in
  sep (tree_output star ord0) [set i | i.1] = 2.
Proof.
move=> leaf pair star; rewrite parsimony_rank /=; first by rewrite !inE.
split=> //; last by rewrite rank_of_identity ?card_ord // !disjoints_subset !subUset !sub1set !inE.
- by rewrite rank_rV; case: eqP => // /rowP/(_ ord0); rewrite !mxE.
- by move=> l k; rewrite mxE.
Qed.
