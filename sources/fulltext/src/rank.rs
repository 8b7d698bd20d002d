//! Orders the documents that hold any word of a query.
//!
//! BM25F scores them all. The best are then reordered by how closely the words stand together, and
//! by how much they resemble each other, since documents that answer one question tend to.
//!
//! tantivy's own scoring has no BM25F, and its statistics would count hidden notes.

use rustc_hash::FxHashMap;
use tantivy::Result;

use crate::{
    collection::{Collection, Member},
    index::Field,
    matches::{Match, TermMatches},
    proximity::{Occurrences, best_passage},
    query::Query,
};

/// BM25's `k1`: how slowly more occurrences stop counting.
const SATURATION: f32 = 1.5;
/// By [`Field`]: what an occurrence counts for, and BM25's `b`.
const FIELDS: [(f32, f32); 4] = [(4.0, 0.5), (2.5, 0.5), (1.0, 0.0), (1.0, 0.65)];

/// What a relative of a word counts for.
const RELATIVE: f32 = 0.6;

/// How many of the best are reordered.
const REORDERED: usize = 50;
/// So are this many others with the most of the words, which BM25 ranks low if they are long.
const COVERING: usize = 10;
const PASSAGE: f32 = 0.4;
const NEIGHBOURS: f32 = 0.15;
/// The factor for a document that the query names.
const NAMED: f32 = 1.5;

/// How many of the best the others are compared with.
const EXAMPLES: usize = 8;
const SIMILARITY: f32 = 3.0;
/// Any higher cosine counts as this, or an example would lift its copies above itself.
const MOST_SIMILAR: f32 = 0.25;
/// A query of fewer words more often seeks one document than a topic, so similarity counts for less.
const TOPICAL_WORDS: f32 = 10.0;
/// Front matter tells less of an answer than prose does.
const FRONT_MATTER: f32 = 0.5;

pub struct Ranking<'a> {
    collection: &'a Collection,
    terms: Vec<TermMatches<'a>>,
    /// By term: its weight in the query, times its inverse document frequency.
    weights: Vec<f32>,
    /// Places in the collection, with their scores.
    hits: Vec<(usize, f32)>,
    /// By place, for the hits that were reordered.
    located: FxHashMap<usize, Occurrences>,
}

impl<'a> Ranking<'a> {
    /// Only the places that `is_wanted` become hits. Among equals, the earlier place comes first.
    pub fn new(
        collection: &'a Collection,
        query: &'a Query,
        mut is_wanted: impl FnMut(usize) -> bool,
    ) -> Result<Self> {
        let terms = query.terms.iter().map(|term| TermMatches::find(collection, term));
        let (weights, hits, located) = Default::default();
        let terms = terms.collect::<Result<_>>()?;
        let mut ranking = Self { collection, terms, weights, hits, located };
        let (scores, coverage) = ranking.score_all()?;
        ranking.hits = (scores.into_iter().enumerate())
            .filter_map(|(place, score)| Some((place, score?)))
            .filter(|it| is_wanted(it.0))
            .collect();
        for (place, score) in &mut ranking.hits {
            if collection.members[*place].document.names.contains(&query.name_hash) {
                *score *= NAMED;
            }
        }
        sort(&mut ranking.hits);
        ranking.add_proximity(query, &coverage)?;
        ranking.add_similarity(query);
        Ok(ranking)
    }

    /// Best first.
    pub fn places(&self) -> Vec<usize> {
        self.hits.iter().map(|&(place, _)| place).collect()
    }

    /// The offset of the best passage in a hit's body, if any word is there.
    pub fn passage(&self, place: usize) -> Result<Option<usize>> {
        let Occurrences(all) = match self.located.get(&place) {
            Some(known) => known,
            None => &self.occurrences(&[place])?.remove(0),
        };
        let prose = self.collection.members[place].document.prose;
        let (front, rest) = all.split_at(all.partition_point(|it| (it.0 as usize) < prose));
        // A word that is all over the body tells what it is about, and less where the answer is.
        let mut counts = vec![0.0_f32; self.weights.len()];
        all.iter().for_each(|&(_, term)| counts[term] += 1.0);
        let weigh = |(weight, count): (&f32, f32)| weight / (1.0 + count.max(1.0).ln());
        let weights = Vec::from_iter(self.weights.iter().zip(counts).map(weigh));
        let best = match (best_passage(front, &weights), best_passage(rest, &weights)) {
            (Some(front), Some(rest)) if front.weight * FRONT_MATTER > rest.weight => Some(front),
            (front, rest) => rest.or(front),
        };
        Ok(best.map(|passage| passage.offset))
    }

    /// The score of each place that is a hit. A word's relatives add to a score, but make a hit only
    /// if no document has the word itself. Also each place's coverage: the weights of the words in it.
    fn score_all(&mut self) -> Result<(Vec<Option<f32>>, Vec<f32>)> {
        let members = &self.collection.members;
        let (mut scores, mut is_hit) = (vec![0.0; members.len()], vec![false; members.len()]);
        let mut coverage = vec![0.0; members.len()];
        // By place: the weighted count of the word's forms, and of those and its relatives.
        let mut counts = vec![(0.0, 0.0); members.len()];
        let size = |count| u32::try_from(count).unwrap_or(u32::MAX);
        for matches in &mut self.terms {
            let mut holders = Vec::new();
            matches.count(|Match { place, field, count, is_form }| {
                let (count, (forms, all)) =
                    (weighted(count, field, &members[place]), &mut counts[place]);
                holders.extend((*all == 0.0).then_some(place));
                *all += count;
                *forms += if is_form { count } else { 0.0 };
            })?;
            let with_forms = holders.iter().filter(|&&place| counts[place].0 > 0.0).count();
            let weigh = |holders| matches.term.weight * idf(size(holders), size(members.len()));
            let (weight, as_relative) = (weigh(with_forms), RELATIVE * weigh(holders.len()));
            for place in holders {
                let (forms, all) = std::mem::take(&mut counts[place]);
                if matches.counts_in(&members[place]) {
                    scores[place] += (weight * saturated(forms)).max(as_relative * saturated(all));
                    coverage[place] += if forms > 0.0 { weight } else { 0.0 };
                    is_hit[place] |= forms > 0.0 || with_forms == 0;
                }
            }
            matches.locates_relatives = with_forms == 0;
            self.weights.push(if with_forms == 0 { as_relative } else { weight });
        }
        let scores = is_hit.into_iter().zip(scores).map(|(is_hit, score)| is_hit.then_some(score));
        Ok((scores.collect(), coverage))
    }

    fn occurrences(&self, places: &[usize]) -> Result<Vec<Occurrences>> {
        let member = |index: usize| &self.collection.members[places[index]];
        let mut order = Vec::from_iter(0..places.len());
        order.sort_unstable_by_key(|&index| member(index).address);
        let members = Vec::from_iter(order.iter().map(|&index| member(index)));
        let mut found = vec![Occurrences::default(); places.len()];
        for (term, matches) in self.terms.iter().enumerate() {
            matches.locate(&members, |index, offset| found[order[index]].0.push((offset, term)))?;
        }
        found.iter_mut().for_each(|Occurrences(all)| all.sort_unstable());
        Ok(found)
    }

    fn add_proximity(&mut self, query: &Query, coverage: &[f32]) -> Result<()> {
        if query.terms.len() == 1 {
            return Ok(());
        }
        let rest = self.hits.get_mut(REORDERED..).unwrap_or_default();
        let mut covering =
            Vec::from_iter((0..).zip(&*rest).map(|(index, it)| (index, coverage[it.0])));
        sort(&mut covering);
        covering.truncate(COVERING);
        covering.sort_unstable_by_key(|&(index, _)| index);
        for (front, (index, _)) in covering.into_iter().enumerate() {
            rest[front..=index].rotate_right(1);
        }
        let best = Vec::from_iter(self.hits.iter().take(REORDERED + COVERING).map(|it| it.0));
        for (found, (place, score)) in self.occurrences(&best)?.into_iter().zip(&mut self.hits) {
            // A passage counts as a document of its own, however long the rest is.
            let passage = best_passage(&found.0, &self.weights).map_or(0.0, |it| it.weight);
            *score = score.max(passage) + PASSAGE * passage;
            let mut counts: FxHashMap<_, u32> =
                query.neighbours.iter().map(|&it| (it, 0)).collect();
            for pair in found.neighbours(|term| query.terms[term].word.len()) {
                counts.entry(pair).and_modify(|count| *count += 1);
            }
            for ((first, second), count) in counts {
                let count = weighted(count, Field::Body, &self.collection.members[*place]);
                *score +=
                    NEIGHBOURS * self.weights[first].min(self.weights[second]) * saturated(count);
            }
            self.located.insert(*place, found);
        }
        sort(&mut self.hits);
        Ok(())
    }

    fn add_similarity(&mut self, query: &Query) {
        let Collection { members, keywords, .. } = self.collection;
        let count = self.hits.len().min(REORDERED);
        let best = &mut self.hits[..count];
        let Some(&(_, top)) = best.first() else { return };
        let vector = |&(place, _): &(usize, f32)| keywords.vector(&members[place].document.topic);
        let vectors = Vec::from_iter(best.iter().map(vector));
        // An example that scores far under the first says little about the topic.
        let shares = Vec::from_iter(best.iter().take(EXAMPLES).map(|it| (it.1 / top).powi(4)));
        let mut examples = FxHashMap::<u16, [f32; EXAMPLES]>::default();
        for (example, vector) in vectors.iter().take(EXAMPLES).enumerate() {
            vector
                .iter()
                .for_each(|&(key, weight)| examples.entry(key).or_default()[example] = weight);
        }
        let topicality = (query.length() / TOPICAL_WORDS).min(1.0);
        let scale = SIMILARITY * topicality * top / shares.iter().sum::<f32>();
        for ((_, score), vector) in best.iter_mut().zip(&vectors) {
            let mut cosines = [0.0; EXAMPLES];
            for (weight, others) in
                vector.iter().filter_map(|(key, it)| Some((it, examples.get(key)?)))
            {
                cosines.iter_mut().zip(others).for_each(|(sum, other)| *sum += weight * other);
            }
            let weighed = cosines
                .iter()
                .zip(&shares)
                .map(|(cosine, share)| share * MOST_SIMILAR.min(*cosine));
            *score += scale * weighed.sum::<f32>();
        }
        sort(best);
    }
}

fn sort(hits: &mut [(usize, f32)]) {
    hits.sort_unstable_by(|one, other| other.1.total_cmp(&one.1).then(one.0.cmp(&other.0)));
}

fn weighted(count: u32, field: Field, member: &Member) -> f32 {
    let (weight, b) = FIELDS[field as usize];
    weight * count as f32 / (1.0 - b + b * member.lengths[field as usize])
}

fn saturated(count: f32) -> f32 {
    count * (SATURATION + 1.0) / (count + SATURATION)
}

/// The inverse document frequency, as Lucene has it.
pub fn idf(holders: u32, documents: u32) -> f32 {
    ((documents as f32 + 1.0) / (holders as f32 + 0.5)).ln()
}
