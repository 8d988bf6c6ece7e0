use baton_conformance::Workout;
use baton_effects::{Category, SimdLevel};
use baton_tests::{STEREO, for_every_effect, options};

#[test]
fn a_metered_stage_allocates_nothing_and_runs_in_4096_bytes() {
    for_every_effect(|effect, suite| {
        let levels = SimdLevel::available().into_iter();
        for level in levels.filter(|_| effect.category == Category::Dynamics) {
            let metered = || {
                let built = suite.example().build(STEREO, &options(level, true));
                let mut rack = built.unwrap().0;
                rack.gain_meters();
                rack
            };
            let workout = || Workout::new(metered(), 5000).reloading(metered());
            workout().check_allocation().expect(effect.name);
            workout().check_stack(None).expect(effect.name);
        }
        Ok(())
    });
}
