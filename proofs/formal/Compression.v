(** * The bound that [compress] reports

    Read this beside "The bound" in docs/compression.md. The rules of [image] are the steps of
    [tv_bound], in exact arithmetic. Where it takes a square root, a rule takes any number on the
    safe side of that root. So the exact root will do, in a field that has one. *)

From mathcomp Require Import all_ssreflect all_algebra ring.
From Circuitcheck Require Import Distributions Circuits SeparationRank Closeness.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section Compression.

Variables (R : realFieldType) (V D : finType).

(** A unit of a circuit, divided by its mass. A sum has any number of children. A product of many
    factors is a chain of [Product] that starts from [One]. A shared unit is written repeatedly. *)
Inductive circuit_unit : Type :=
  | Leaf (variable : V) (table : D -> R)
  | One
  | Product (a b : circuit_unit)
  | Sum (count : nat) (weight : 'I_count -> R) (child : 'I_count -> circuit_unit).

Fixpoint variables_of (u : circuit_unit) : {set V} :=
  match u with
  | Leaf i _ => [set i]
  | One => set0
  | Product a b => variables_of a :|: variables_of b
  | Sum _ _ child => \bigcup_j variables_of (child j)
  end.

(** The probability of [x], over that of the uniform distribution. So a variable that a draw never
    meets is uniform, and the circuit need not be smooth. *)
Fixpoint density (u : circuit_unit) (x : assignment V D) : R :=
  match u with
  | Leaf i table => #|D|%:R * table (x i)
  | One => 1
  | Product a b => density a x * density b x
  | Sum _ w child => \sum_j w j * density (child j) x
  end.

(** A row of chances adds up to 1, but that of a unit whose mass is 0 is all zeros. *)
Definition chances (J : finType) (w : J -> R) : Prop := (forall j, 0 <= w j) /\ \sum_j w j <= 1.

(** No table or sum has a negative entry or adds up to more than 1, and products are
    decomposable. *)
Fixpoint well_formed (u : circuit_unit) : Prop :=
  match u with
  | Leaf _ table => chances table
  | One => True
  | Product a b => [/\ [disjoint variables_of a & variables_of b], well_formed a & well_formed b]
  | Sum _ w child => chances w /\ forall j, well_formed (child j)
  end.

(** [image p q o a]: the unit [p] is sent to [q], and the rules of docs/compression.md give it the
    figures [o] and [a]. *)
Inductive image : circuit_unit -> circuit_unit -> R -> R -> Prop :=
  | image_of_leaf i (p q root : D -> R) :
      (forall v, 0 <= root v /\ root v ^+ 2 <= p v * q v) ->
      image (Leaf i p) (Leaf i q) (\sum_v Num.min (p v) (q v)) (\sum_v root v)
  | image_of_one : image One One 1 1
    (** No variable is read by one factor, or its image, and also by the other, or its image. *)
  | image_of_product p q o a p' q' o' a' :
      [disjoint variables_of p :|: variables_of q & variables_of p' :|: variables_of q'] ->
      image p q o a -> image p' q' o' a' ->
      image (Product p p') (Product q q') (o * o') (a * a')
    (** Child j is sent to the child [sent j] of the new sum, or removed if that is [None]. *)
  | image_of_sum m n (w o a : 'I_m -> R) (v root : 'I_n -> R) p q (sent : 'I_m -> option 'I_n) :
      let W k := \sum_(j | sent j == Some k) w j in
      let O k := \sum_(j | sent j == Some k) w j * o j in
      let A k := \sum_(j | sent j == Some k) w j * a j ^+ 2 in
      (forall j k, sent j = Some k -> image (p j) (q k) (o j) (a j)) ->
      (forall k, 0 <= root k /\ root k ^+ 2 <= A k * v k) ->
      image (Sum w p) (Sum v q) (\sum_k O k / W k * Num.min (W k) (v k)) (\sum_k root k)
    (** Each figure tightens the other. [safe] is the affinity, less an allowance for rounding. *)
  | image_tightened p q o a (safe root : R) :
      0 <= safe <= a -> 0 <= root -> 1 - safe ^+ 2 <= root ^+ 2 ->
      image p q o a -> image p q (Num.max o (1 - root)) (Num.max a o)
    (** Either figure may be rounded down. *)
  | image_lowered p q o a o' a' :
      0 <= o' <= o -> 0 <= a' <= a -> image p q o a -> image p q o' a'.

Hypothesis some_value : (0 < #|D|)%N.

Lemma unit_is_density u (S : {set V}) :
  well_formed u -> variables_of u \subset S -> density_on S (density u).
Proof.
move=> formed inside; suff [/(reads_subset inside)] : density_on (variables_of u) (density u) by [].
elim: u formed {inside} => [i table [ge0 total]|_|a IHa b IHb|m w child IH [[ge0 total] formed]] /=.
- split=> [x y ->|x|]; rewrite ?set11 ?mean_of_table // mulr_ge0 ?ler0n //.
- by split; rewrite ?mean_constant ?ler01.
- case=> apart /IHa [only_a a_ge0 a_le1] /IHb [only_b b_ge0 b_le1]; split=> [|x|].
  + by apply: reads_mul; [move: only_a|move: only_b]; apply: reads_subset;
      rewrite ?subsetUl ?subsetUr.
  + exact: mulr_ge0.
  + by rewrite (mean_product some_value apart) // mulr_ile1 // divr_ge0 ?ler0n ?sumr_ge0.
have each j := IH j (formed j); split=> [x y same|x|].
- apply: eq_bigr => j _; have [only _ _] := each j; rewrite (only x y) // => i own.
  by apply/same/bigcupP; exists j.
- by apply: sumr_ge0 => j _; case: (each j) => *; apply: mulr_ge0.
- apply: le_trans total; rewrite /mean exchange_big mulr_suml ler_sum // => j _.
  by rewrite -mulr_sumr -mulrA ler_pimulr //; case: (each j).
Qed.

Lemma density_ge0 u x : well_formed u -> 0 <= density u x.
Proof. by move=> /unit_is_density /(_ (subxx _)) []. Qed.

Section Sums.

Variables (S : {set V}) (J K : finType) (sent : J -> option K) (w : J -> R) (v : K -> R).
Variables (p : J -> assignment V D -> R) (q : K -> assignment V D -> R).
Hypotheses (w_ge0 : forall j, 0 <= w j) (v_ge0 : forall k, 0 <= v k).
Hypotheses (p_ge0 : forall j x, 0 <= p j x) (q_ge0 : forall k x, 0 <= q k x).

Let mixture_bound under :=
  lower_bound under S (fun x => \sum_j w j * p j x) (fun x => \sum_k v k * q k x).

Let mul_div_le (a b : R) : 0 <= b -> a * (b / a) <= b.
Proof. by have [->|some] := eqVneq a 0; rewrite ?mul0r // mulrC divfK. Qed.

(** For the overlap, [v k] is shared in proportion to [w j]. *)
Lemma overlap_of_sum (o : J -> R) :
  let W k := \sum_(j | sent j == Some k) w j in
  let O k := \sum_(j | sent j == Some k) w j * o j in
  (forall j k, sent j = Some k -> lower_bound (@under_min R) S (p j) (q k) (o j)) ->
  mixture_bound (@under_min R) (\sum_k O k / W k * Num.min (W k) (v k)).
Proof.
move=> W O children; pose share k j := w j * (Num.min (W k) (v k) / W k).
have W_ge0 k : 0 <= W k by apply: sumr_ge0.
have kept k := under_min_min (W_ge0 k) (v_ge0 k).
rewrite (eq_bigr (fun k => \sum_(j | sent j == Some k) share k j * o j)) => [|k _]; last first.
  by rewrite /O !mulr_suml; apply: eq_bigr => j _; rewrite /share; ring.
apply: (bound_of_mixture some_value (min_rules R) (share := share)) => // [j x|j k _|k].
- exact: mulr_ge0.
- have [ge0 le_W _] := kept k; split; rewrite // ?mulr_ge0 ?invr_ge0 // ler_pimulr //.
  have [->|some] := eqVneq (W k) 0; first by rewrite invr0 mulr0 ler01.
  by rewrite ler_pdivr_mulr ?mul1r // lt0r some W_ge0.
- by have [ge0 _] := kept k; apply: le_trans; rewrite -mulr_suml mul_div_le.
Qed.

(** For the affinity, [v k] is shared in proportion to [w j * a j ^+ 2]. *)
Lemma affinity_of_sum (a : J -> R) (root : K -> R) :
  let A k := \sum_(j | sent j == Some k) w j * a j ^+ 2 in
  (forall j k, sent j = Some k -> lower_bound (@under_root R) S (p j) (q k) (a j)) ->
  (forall k, 0 <= root k /\ root k ^+ 2 <= A k * v k) ->
  mixture_bound (@under_root R) (\sum_k root k).
Proof.
move=> A children roots.
pose share k j := w j * a j ^+ 2 * (v k / A k); pose gain k j := w j * a j * (root k / A k).
have A_ge0 k : 0 <= A k by apply: sumr_ge0 => j _; rewrite mulr_ge0 ?sqr_ge0.
rewrite (eq_bigr (fun k => \sum_(j | sent j == Some k) gain k j * a j)) => [|k _]; last first.
  transitivity (root k / A k * A k); last first.
    by rewrite {2}/A mulr_sumr; apply: eq_bigr => j _; rewrite /gain; ring.
  have [none|some] := eqVneq (A k) 0; last by rewrite divfK.
  have [_] := roots k; rewrite none mul0r mulr0 => small.
  by apply/eqP; rewrite -sqrf_eq0 eq_le small sqr_ge0.
apply: (bound_of_mixture some_value (root_rules R) (share := share)) => // [j x|j k goes|k].
- exact: mulr_ge0.
- have [a_ge0 [root_ge0 small]] := (bound_ge0 (children j k goes), roots k).
  split; rewrite ?mulr_ge0 ?invr_ge0 // /gain /share.
  have [->|some] := eqVneq (A k) 0; first by rewrite invr0 !mulr0 expr0n.
  rewrite -subr_ge0 (_ : _ - _ = (w j * a j / A k) ^+ 2 * (A k * v k - root k ^+ 2)).
    by rewrite mulr_ge0 ?sqr_ge0 ?subr_ge0.
  by field.
- by rewrite -mulr_suml mul_div_le.
Qed.

End Sums.

(** At every unit, [o] and [a] are lower bounds on its true overlap and affinity with its image. *)
Lemma figures_are_lower_bounds p q o a : image p q o a -> well_formed p -> well_formed q ->
  let S := variables_of p :|: variables_of q in
  lower_bound (@under_min R) S (density p) (density q) o /\
  lower_bound (@under_root R) S (density p) (density q) a.
Proof.
have [for_min for_root] := (min_rules R, root_rules R); elim=> {p q o a} /=.
- move=> i p q root roots [p_ge0 _] [q_ge0 _]; rewrite setUid.
  by split; apply: bound_of_leaf => // v; [apply: under_min_min|case: (roots v)].
- by split; apply: bound_constant => //; apply: under_itself ler01.
- move=> p q o a p' q' o' a' apart _ IH _ IH' [_ /IH {}IH /IH' {}IH'] [_ /IH [? ?] /IH' [? ?]].
  by rewrite setUACA; split; apply: bound_of_product.
- move=> m n w o a v root p q sent _ IH roots [[w_ge0 _] formed_p] [[v_ge0 _] formed_q].
  have p_ge0 j x := density_ge0 x (formed_p j); have q_ge0 k x := density_ge0 x (formed_q k).
  split; [apply: overlap_of_sum|apply: (affinity_of_sum (sent := sent) _ _ _ _ (a := a))] => //;
    move=> j k goes; have [for_o for_a] := IH j k goes (formed_p j) (formed_q k);
    [move: for_o|move: for_a];
    by apply: bound_widened; apply: setUSS; [apply: (bigcup_sup j)|apply: (bigcup_sup k)].
- move=> p q o a safe root safe_le root_ge0 is_root _ IH formed_p formed_q.
  have [for_o for_a] := IH formed_p formed_q.
  have dense_p := unit_is_density formed_p (subsetUl _ (variables_of q)).
  have dense_q := unit_is_density formed_q (subsetUr (variables_of p) _).
  split.
    apply: bound_lowered (overlap_is_bound some_value dense_p dense_q) _.
    rewrite le_maxr (bound_ge0 for_o) le_maxl (overlap_is_most some_value for_o) /=.
    rewrite ler_subl_addr -ler_subl_addl le_of_squares // (le_trans _ is_root) //.
    exact: (le_cam some_value dense_p dense_q (bound_lowered for_a safe_le)).
  case: leP => // _; case: for_o => m [? lies *].
  by exists m; split=> // x; apply: min_under_root.
- move=> p q o a o' a' o_le a_le _ IH /IH /[apply] -[for_o for_a].
  by split; [apply: bound_lowered o_le|apply: bound_lowered a_le].
Qed.

(** If the pass gives the root the figures [o] and [a], the total variation between the two
    circuits, each normalised, is at most 1 - o, and at most sqrt(1 - a^2). This holds for any
    map of the units and any new weights, and needs neither determinism nor smoothness. *)
Theorem compression_bound p q o a : well_formed p -> well_formed q -> image p q o a ->
  let TV := tv (proportional_to (density p)) (proportional_to (density q)) in
  TV <= 1 - o /\ TV ^+ 2 <= 1 - a ^+ 2.
Proof.
move=> formed_p formed_q /figures_are_lower_bounds /(_ formed_p formed_q) [for_o for_a] TV.
have dense_p := unit_is_density formed_p (subsetUl _ (variables_of q)).
have dense_q := unit_is_density formed_q (subsetUr (variables_of p) _).
have close : TV <= _ := tv_le_overlap some_value dense_p dense_q; split.
  by rewrite (le_trans close) // ler_sub // (overlap_is_most some_value for_o).
by apply: le_trans (le_cam some_value dense_p dense_q for_a); rewrite ler_pmul ?tv_ge0.
Qed.

End Compression.

Arguments One {R V D}.

(** Two bits, named [true] and [false]. The first is fair, and the second is 1 with chance [t]. *)
Definition fair_and_biased (t : rat) :=
  Product (Leaf true (fun _ : bool => 1 / 2%:R)) (Leaf false (fun v => if v then t else 1 - t)).

Definition wide_mixture := Sum (fun j : 'I_3 => [:: 1 / 2%:R; 1 / 4%:R; 1 / 4%:R]`_j)
                               (fun j => fair_and_biased [:: 1 / 2%:R; 1 / 4%:R; 1]`_j).

Definition narrow_mixture := Sum (fun _ : 'I_1 => 1) (fun=> fair_and_biased (1 / 2%:R)).

(** A mixture of three such products becomes one: the second is merged, and the third removed. *)
Example compression_bound_example :
  tv (proportional_to (density wide_mixture)) (proportional_to (density narrow_mixture))
  <= 5%:R / 16%:R.
Proof.
have formed t : 0 <= t <= 1 -> well_formed (fair_and_biased t).
  case/andP=> t_ge0 t_le1; split; first by rewrite disjoints1 inE.
    by split; rewrite ?big_bool.
  by split=> [[]|]; rewrite ?subr_ge0 // big_bool /= addrC subrK.
pose half (_ : bool) : rat := 1 / 2%:R.
pose table (j : 'I_3) v : rat := let t := [:: 1 / 2%:R; 1 / 4%:R; 1]`_j in if v then t else 1 - t.
pose root (v : bool) : rat := if v then 1 / 3%:R else 1 / 2%:R.
pose sent (j : 'I_3) : option 'I_1 := if (j < 2)%N then Some ord0 else None.
pose o j := (\sum_v Num.min (half v) (half v)) * \sum_v Num.min (table j v) (table ord0 v).
pose a (_ : 'I_3) := (\sum_v half v) * \sum_v root v.
have /compression_bound [] : image wide_mixture narrow_mixture (11%:R / 16%:R) (2%:R / 3%:R).
- apply: image_lowered
    (image_of_sum (o := o) (a := a) (root := fun=> 2%:R / 3%:R) (sent := sent) _ _).
  + rewrite big_ord1 !(big_mkcond (fun j => sent j == _)) !big_ord_recl !big_ord0 /o !big_bool.
    by vm_compute.
  + by rewrite big_ord1.
  + move=> j k goes; apply: image_of_product; first by rewrite /= !setUid disjoints1 inE.
      exact: image_of_leaf.
    by apply: image_of_leaf; case: j goes => [[|[|j]] ?] // _ [].
  + move=> k; rewrite ord1 big_mkcond !big_ord_recl big_ord0 /a !big_bool.
    by vm_compute.
- by rewrite card_bool.
- split=> [|[[|[|[|j]]] ?] //]; try exact: formed.
  by split=> [[[|[|[|j]]] ?] //|]; rewrite !big_ord_recl big_ord0.
- by split=> [|_]; [split; rewrite ?big_ord1|apply: formed].
- by move=> /le_trans bound _; apply: bound.
Qed.
